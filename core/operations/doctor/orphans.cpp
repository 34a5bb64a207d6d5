#include "core/operations/doctor/orphans.hpp"

#include <algorithm>
#include <map>
#include <set>

#include <fmt/core.h>

#include "core/api/kinds.hpp"
#include "core/api/names.hpp"
#include "core/api/work.hpp"
#include "core/removal/data.hpp"
#include "core/removal/references.hpp"

namespace core {
namespace {

using removal::Reason;
using removal::Verdict;

/// The orphans that must stay on the member, and why, by the names of their Works.
using StayingOrphans = std::map<std::string, Verdict>;

/// Wraps an orphan member object in a Work, since core/removal reads objects from Works. The name
/// contains a space, so it cannot collide with a real Work's.
Object as_work(const std::string& cluster, const OrphanObject& orphan) {
  Json manifest = orphan.object.json();
  manifest["apiVersion"] = orphan.type.api_version;
  manifest["kind"] = orphan.type.kind;
  Json work;
  work["metadata"]["namespace"] = execution_namespace(cluster);
  work["metadata"]["name"] = orphan.type.group() + " " + describe(orphan.object.ref(orphan.type));
  work["spec"]["workload"]["manifests"] = Json::array({manifest});
  return Object(std::move(work));
}

/// Returns why the Work's objects must stay, if deleting them could lose data.
std::optional<Verdict> data_objection(View& view, const Observed<Endpoint>& member,
                                      const Object& work) {
  for (const Object& manifest : read_work(work).manifests) {
    const auto verdict =
        removal::is_data_kind(template_ref(manifest))
            ? Verdict::stay(Reason::contents, "deleting it would delete a volume or other objects")
            : removal::judge_volumes(removal::volumes_of(view, member, work, manifest));
    if (!verdict.is_present()) {
      return Verdict::stay(Reason::unchecked, "its volumes could not be checked");
    }
    if (!verdict->allows()) {
      return *verdict;
    }
  }
  return std::nullopt;
}

/// Adds to `staying` each orphan that a remaining object uses, selects or routes to, or that
/// selects a remaining object. Repeats until no more are added.
void keep_what_is_needed(const removal::References& references,
                         const std::set<std::string>& orphans, StayingOrphans& staying) {
  const auto holds = [&](const removal::Holder& holder) {
    const std::string& name = references.copies.at(holder.index).work.name();
    // `may_use` and `relies_on` are guesses, by which any live workload would keep every orphan.
    // They count only if the holder is itself an orphan that stays.
    const bool is_certain = holder.relation != removal::Relation::may_use &&
                            holder.relation != removal::Relation::relies_on;
    return staying.contains(name) || (is_certain && !orphans.contains(name));
  };
  for (bool has_grown = true; has_grown;) {
    has_grown = false;
    for (const removal::PropagatedCopy& copy : references.copies) {
      if (!orphans.contains(copy.work.name()) || staying.contains(copy.work.name())) {
        continue;
      }
      const auto holder = std::find_if(copy.holders.begin(), copy.holders.end(), holds);
      if (holder != copy.holders.end()) {
        const Object& dependent = references.copies.at(holder->index).manifest;
        staying.emplace(copy.work.name(),
                        Verdict::stay(Reason::needed, describe_manifest(dependent) + " needs it"));
        has_grown = true;
      }
    }
  }
}

StayingOrphans staying_orphans(View& view, const Observed<Endpoint>& member, const Objects& orphans,
                               Objects works) {
  StayingOrphans staying;
  std::set<std::string> names;
  for (const Object& work : orphans) {
    // With `preserveResourcesOnDeletion`, deleting the Work leaves the member object anyway.
    if (read_work(work).preserve) {
      continue;
    }
    names.insert(work.name());
    if (auto objection = data_objection(view, member, work)) {
      staying.emplace(work.name(), std::move(*objection));
    }
  }
  std::erase_if(works, [](const Object& work) { return work.is_terminating(); });
  const auto references = removal::read_references(view, works);
  if (references.is_present()) {
    keep_what_is_needed(*references, names, staying);
    return staying;
  }
  for (const std::string& name : names) {
    staying.emplace(name, Verdict::stay(Reason::unchecked,
                                        "doctor cannot check whether other objects need it: " +
                                            references.unknown().error.cause));
  }
  return staying;
}

/// Returns the remedy for an orphan that must stay. That is `release`, the command that leaves the
/// object on the member unmanaged. If the orphan could not be checked, the remedy is instead to run
/// `doctor` with the member's kubeconfig.
Hint remedy_for_kept_orphan(const std::string& cluster, const Verdict& verdict,
                            const Hint& release) {
  return verdict.reason() == Reason::unchecked ? hints::with_member("doctor", cluster) : release;
}

Finding orphan_work_finding(const std::string& cluster, const OrphanWork& orphan,
                            const StayingOrphans& staying) {
  const ObjectRef ref = orphan.work.ref(kinds::k_work);
  const bool preserves = read_work(orphan.work).preserve;
  Finding finding{checks::k_orphan_work, cluster, describe(ref),
                  fmt::format("{}; deleting it {} {} {} the member", orphan.why,
                              preserves ? "leaves" : "deletes",
                              describe_first_manifest(orphan.work), preserves ? "on" : "from"),
                  hints::kubectl(k_control_plane.cluster, "delete", ref)};
  if (const auto kept = staying.find(ref.name); kept != staying.end()) {
    finding.evidence = fmt::format("{}; the mend leaves {} on the member, since {}", orphan.why,
                                   describe_first_manifest(orphan.work), kept->second.why());
    const Hint preserve = hints::kubectl(
        k_control_plane.cluster, "patch", ref,
        {"--type", "merge", "-p", R"({"spec":{"preserveResourcesOnDeletion":true}})"});
    finding.remedy =
        remedy_for_kept_orphan(cluster, kept->second, preserve + " && " + finding.remedy);
  }
  return finding;
}

Finding orphan_object_finding(const std::string& cluster, const OrphanObject& orphan,
                              const Object& work, const StayingOrphans& staying) {
  const ObjectRef ref = orphan.object.ref(orphan.type);
  Finding finding{checks::k_orphan_object, cluster, describe(ref), orphan.evidence,
                  hints::kubectl(cluster, "delete", ref)};
  if (const auto kept = staying.find(work.name()); kept != staying.end()) {
    finding.evidence += "; the mend leaves it on the member, since " + kept->second.why();
    finding.remedy = remedy_for_kept_orphan(
        cluster, kept->second,
        hints::kubectl(cluster, "label", ref, {std::string(k_managed_label) + "-"}));
  }
  return finding;
}

}  // namespace

void report_orphans(View& view, const Snapshot& snapshot, const std::string& cluster,
                    const Observed<Endpoint>& member, const std::vector<OrphanObject>& objects,
                    Findings& findings) {
  const auto found = snapshot.orphan_works.find(cluster);
  const auto orphan_works =
      found != snapshot.orphan_works.end() ? found->second : std::vector<OrphanWork>();
  Objects orphans;
  for (const OrphanObject& orphan : objects) {
    orphans.push_back(as_work(cluster, orphan));
  }
  Objects works = snapshot.works_of(cluster);
  works.insert(works.end(), orphans.begin(), orphans.end());
  for (const OrphanWork& orphan : orphan_works) {
    orphans.push_back(orphan.work);
  }
  const StayingOrphans staying = staying_orphans(view, member, orphans, std::move(works));

  for (std::size_t i = 0; i < objects.size(); ++i) {
    findings.push_back(orphan_object_finding(cluster, objects[i], orphans[i], staying));
  }
  for (const OrphanWork& orphan : orphan_works) {
    findings.push_back(orphan_work_finding(cluster, orphan, staying));
  }
}

}  // namespace core
