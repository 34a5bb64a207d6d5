#include "core/removal/detach.hpp"

#include <algorithm>
#include <functional>
#include <map>

#include "core/api/binding.hpp"
#include "core/api/well_known_labels.hpp"
#include "core/helper/detach_labels.hpp"
#include "core/helper/member_object.hpp"
#include "core/removal/allowed.hpp"
#include "core/removal/contents.hpp"
#include "core/removal/data.hpp"
#include "core/removal/jobs.hpp"
#include "core/removal/references.hpp"
#include "core/removal/replacement.hpp"
#include "core/removal/volume_report.hpp"
#include "core/works/work_report.hpp"
#include "kubeio/base/text.hpp"

namespace core::removal {
namespace {

Work work_for_leftover(const Object& leftover) {
  Json work;
  work["metadata"]["name"] = "unchecked-" + leftover.uid();
  work["spec"]["workload"]["manifests"].push_back(leftover.json());
  return read_work(Object(std::move(work)));
}

/// Whether an earlier run of the detach set this Work to preserve its objects because it could not
/// check them.
bool was_left_unchecked(const Work& work) {
  return std::any_of(work.manifests.begin(), work.manifests.end(), [&](const Object& manifest) {
    return !manifest.label(unchecked_label(work)).empty();
  });
}

/// Every Work starts out as removable, and each check keeps some of them. The checks with the most
/// lasting reasons run first, so that a copy is recorded as unchecked only if nothing else keeps
/// it.
class DetachJudge {
 public:
  DetachJudge(View& view, const DetachOptions& options) : m_view(view), m_options(options) {}

  void add(const Work& work, bool is_leftover) {
    m_all.push_back({.work = work,
                     .is_leftover = is_leftover,
                     .copies = is_leftover ? work.manifests : copies_of(work),
                     .verdict = Allowed::because("its cluster is leaving")});
  }

  Required<std::vector<JudgedWork>> judge() && {
    check_each([this](JudgedWork& one) { check_preserved(one); });
    check_each([this](JudgedWork& one) { check_data(one); });
    check_each([this](JudgedWork& one) {
      if (!one.volumes.empty() && !m_options.deletes_volumes) {
        one.verdict = *judge_volumes(one.volumes);
      }
    });
    check_contents();
    if (m_pending) {
      return *m_pending;
    }
    return std::move(m_all);
  }

 private:
  void check_each(const std::function<void(JudgedWork&)>& check) {
    for (JudgedWork& one : m_all) {
      if (one.verdict.allows()) {
        check(one);
      }
    }
    keep_what_is_needed();
  }

  Objects copies_of(const Work& work) {
    if (!m_options.member) {
      return may_be_applied(work) ? work.manifests : Objects();
    }
    Objects copies;
    for (const Object& manifest : work.manifests) {
      const auto found =
          find_in_any_version(m_view, *m_options.member, manifest, m_options.read_mode);
      if (found.is_unknown()) {
        m_pending = found.is_pending() ? found.unknown() : m_pending;
        m_unread.insert_or_assign(work.object.name(), found.unknown());
        copies.push_back(manifest);
      } else if (is_active(found)) {
        // An earlier run may already have removed Karmada's labels and annotations from an object
        // that it keeps.
        const bool was_released = work.preserve && work.object.is_terminating() &&
                                  may_be_applied(work) && !was_left_unchecked(work);
        if (is_managed_by(*found->live, work) || was_released) {
          copies.push_back(*found->live);
        }
      }
    }
    return copies;
  }

  void keep_unchecked(JudgedWork& one, const Unknown& unknown) {
    if (unknown.pending) {
      m_pending = unknown;
    } else {
      one.verdict = *unchecked(unknown);
    }
  }

  /// Whether the member object comes from another template than the Work's. Two control planes that
  /// know the member by the same name also give their Works the same names, so only the template's
  /// UID tells their objects apart.
  static bool is_from_another_template(const JudgedWork& one) {
    if (one.copies.empty() || one.work.manifests.empty()) {
      return false;
    }
    const std::string& sent = one.work.manifests.front().annotation(k_template_uid_annotation);
    const std::string& found = one.copies.front().annotation(k_template_uid_annotation);
    return !sent.empty() && !found.empty() && sent != found;
  }

  void check_preserved(JudgedWork& one) const {
    const Work& work = one.work;
    if (is_impersonator_work(work)) {
      if (m_options.shares_member && !one.copies.empty()) {
        one.verdict = Verdict::stay(Reason::preserved, "another control plane relies on it");
      }
    } else if (m_options.shares_member && is_from_another_template(one)) {
      one.is_managed_elsewhere = true;
      one.verdict = Verdict::stay(Reason::preserved, "another control plane manages it");
    } else if (m_options.keeps_workloads) {
      one.verdict = Verdict::stay(Reason::preserved, "--keep-workloads leaves it as it is");
    } else if (work.preserve && !was_left_unchecked(work)) {
      one.verdict =
          Verdict::stay(Reason::preserved, work.object.has_finalizer(k_detach_finalizer)
                                               ? "an earlier run of this detach has kept it"
                                               : "its policy says preserveResourcesOnDeletion");
    }
  }

  /// Finds the Work's volumes, and keeps a Work whose volumes cannot be determined.
  void check_data(JudgedWork& one) {
    if (one.work.preserve && !is_impersonator_work(one.work)) {
      one.verdict = Verdict::stay(Reason::unchecked, "an earlier run could not check it");
      return;
    }
    if (const auto unread = m_unread.find(one.work.object.name()); unread != m_unread.end()) {
      keep_unchecked(one, unread->second);
      if (unread->second.error.reason == kubeio::k_unreachable) {
        one.outage = unread->second;
      }
      return;
    }
    const Observed<Endpoint> member =
        m_options.member ? *m_options.member : Observed<Endpoint>(Absent());
    // The member object and the manifest differ until an edit has been applied, so both are
    // checked.
    Objects versions = one.copies;
    if (m_options.member && !versions.empty()) {
      versions.insert(versions.end(), one.work.manifests.begin(), one.work.manifests.end());
    }
    for (const Object& copy : versions) {
      if (is_container(copy)) {
        if (!m_options.member) {
          one.verdict = Verdict::stay(
              Reason::unchecked, "its contents cannot be checked without access to the member");
        }
        continue;
      }
      const auto volumes = volumes_of(m_view, member, one.work.object, copy);
      const auto retained = retained_claims(m_view, m_options.member, copy);
      add_new(one.retained, retained.is_present() ? *retained : Volumes());
      add_new(one.retained,
              m_options.member ? Volumes() : reported_retained_claims(one.work.object));
      if (volumes.is_present()) {
        add_new(one.volumes, *volumes);
      } else if (volumes.is_pending() || (volumes.is_unknown() && !m_options.deletes_volumes)) {
        keep_unchecked(one, volumes.unknown());
        if (kubeio::is_transient(volumes.unknown().error)) {
          one.outage = volumes.unknown();
        }
      } else if (!m_options.deletes_volumes) {
        one.verdict = Verdict::stay(Reason::unchecked, judge_volumes(volumes)->why());
      }
    }
  }

  /// The wholeness check: keeps every copy that a remaining copy needs. Objects that any Pod may
  /// rely on without naming them, such as a DaemonSet, are not kept.
  void keep_what_is_needed() {
    std::vector<JudgedWork*> present;
    Objects works;
    std::vector<std::size_t> staying;
    for (JudgedWork& one : m_all) {
      if (!one.copies.empty() && !is_impersonator_work(one.work)) {
        if (!one.verdict.allows()) {
          staying.push_back(present.size());
        }
        present.push_back(&one);
        works.push_back(one.work.object);
      }
    }
    if (staying.empty() || staying.size() == present.size()) {
      return;
    }
    const auto references = read_references(m_view, works);
    std::vector<std::vector<std::size_t>> needs(present.size());
    for (std::size_t i = 0; i < present.size(); ++i) {
      if (references.is_present()) {
        for (const Holder& holder : references->copies[i].holders) {
          if (holder.relation != Relation::relies_on) {
            needs[holder.index].push_back(i);
          }
        }
      } else if (present[i]->verdict.allows()) {
        keep_unchecked(*present[i], references.unknown());
      }
    }
    for (std::size_t next = 0; next < staying.size(); ++next) {
      const JudgedWork& holder = *present[staying[next]];
      for (const std::size_t i : needs[staying[next]]) {
        if (present[i]->verdict.allows()) {
          present[i]->verdict = Verdict::stay_with(
              holder.verdict, describe_manifest(holder.copies.front()) + " stays, and needs it");
          staying.push_back(i);
        }
      }
    }
  }

  /// A Namespace or a CRD is deleted only if everything that it holds is being deleted anyway.
  void check_contents() {
    if (!m_options.member) {
      return;
    }
    std::set<std::string> to_delete;
    std::vector<std::pair<JudgedWork*, Object>> containers;
    for (JudgedWork& one : m_all) {
      for (const Object& copy : one.verdict.allows() ? one.copies : Objects()) {
        to_delete.insert(copy.uid());
        if (is_container(copy)) {
          containers.emplace_back(&one, copy);
        }
      }
    }
    // With more than a few namespaces, listing each type once for the whole cluster is cheaper than
    // listing it in each namespace. The lists below are then served from the cache.
    if (constexpr std::size_t k_few = 8; containers.size() > k_few) {
      static_cast<void>(contents_of(m_view, *m_options.member, ""));
    }
    for (const auto& [one, container] : containers) {
      const auto lost = lost_with(m_view, *m_options.member, container, [&](const Object& object) {
        return to_delete.contains(object.uid());
      });
      if (lost.is_unknown()) {
        keep_unchecked(*one, lost.unknown());
      } else if (!lost->empty()) {
        one->verdict = Verdict::stay(Reason::contents, "it also holds " + kubeio::first_few(*lost) +
                                                           ", which this detach does not delete");
      }
    }
  }

  View& m_view;
  const DetachOptions& m_options;
  std::vector<JudgedWork> m_all;
  std::map<std::string, Unknown> m_unread;  ///< Why a copy could not be read, by Work name.
  std::optional<Unknown> m_pending;
};

}  // namespace

Required<std::vector<JudgedWork>> judge_detach(View& view, const std::vector<Work>& works,
                                               const Objects& leftovers,
                                               const DetachOptions& options) {
  DetachJudge judge(view, options);
  for (const Work& work : works) {
    judge.add(work, false);
  }
  for (const Object& leftover : leftovers) {
    judge.add(work_for_leftover(leftover), true);
  }
  return std::move(judge).judge();
}

Required<bool> is_only_copy(View& view, const Object& binding, const std::string& member,
                            const std::set<std::string>& leaving) {
  const Binding placed = read_binding(binding);
  // The other parts of a divided Job do not run this part's completions.
  if (placed.resource.kind == "Job" && !has_finished_on(placed, member) &&
      placed.divides_replicas()) {
    return true;
  }
  std::optional<Unknown> unknown_read;
  for (const TargetCluster& target : placed.destinations()) {
    if (target.name == member || leaving.contains(target.name)) {
      continue;
    }
    const auto runs = also_runs_on(view, placed, member, target.name);
    if (runs.is_unknown()) {
      unknown_read = runs.unknown();
    } else if (*runs) {
      return false;
    }
  }
  return unknown_read ? Required<bool>(*unknown_read) : true;
}

Required<Verdict> judge_for_deleted_cluster(View& view, const Endpoint& member,
                                            const std::string& cluster, const Object& manifest) {
  auto verdict = judge_volumes(volumes_on_member(view, member, manifest));
  if (!is_allowed(verdict)) {
    return verdict;
  }
  // The Works are watched one by one, because an agent is not permitted to watch those of all
  // clusters.
  const auto lost = lost_beyond_works(view, member, manifest, cluster, ReadMode::watch);
  if (lost.is_unknown()) {
    return unchecked(lost.unknown());
  }
  return lost->empty()
             ? *verdict
             : Verdict::stay(Reason::contents, "it also holds " + kubeio::first_few(*lost));
}

Verdict judge_detached_work(const Verdict& of_copy, const Work& work) {
  return !of_copy.allows() && work.preserve
             ? Allowed::because("its cluster is leaving, and its object stays")
             : of_copy;
}

}  // namespace core::removal
