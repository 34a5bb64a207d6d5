#include "core/removal/assessor.hpp"

#include <algorithm>
#include <deque>
#include <set>

#include <fmt/core.h>

#include "core/api/kinds.hpp"
#include "core/api/names.hpp"
#include "core/api/work.hpp"
#include "core/api/work_name.hpp"
#include "core/helper/find_binding.hpp"
#include "core/helper/find_work.hpp"
#include "core/helper/indexes.hpp"
#include "core/removal/allowed.hpp"
#include "core/removal/operators.hpp"
#include "kubeio/base/text.hpp"

namespace core::removal {
namespace {

/// The objects of one policy are evicted one by one. Evictions that begin within this time of each
/// other count as one eviction of the application.
constexpr Duration k_same_eviction = 1min;

std::string work_name_of(const Binding& binding) {
  return work_ref("", binding).name;
}

/// When the object was last placed on the Work's cluster. The Work's age alone does not tell,
/// because a cancelled eviction places an object again where its Work already exists.
Time placed_at(View& view, const Object& work) {
  const auto binding = binding_of_work(view, work, ReadMode::watch_all);
  const auto scheduled = binding.is_present()
                             ? kubeio::parse_time(binding->text("status.lastScheduledTime"))
                             : std::nullopt;
  return std::max(work.meta().created, scheduled.value_or(Time()));
}

bool is_required_on(const Binding& binding, const std::string& cluster) {
  return std::any_of(binding.required_by.begin(), binding.required_by.end(),
                     [&](const BindingSnapshot& requirer) {
                       return find_target(requirer.clusters, cluster) != nullptr;
                     });
}

/// Ranks reasons to stay, so that the one least likely to end by itself is reported.
int severity_of_reason(const Verdict& verdict) {
  if (verdict.allows()) {
    return 0;
  }
  if (verdict.root() == Reason::placed) {
    return 4;
  }
  if (verdict.root() == Reason::awaiting_dependents) {
    return 1;
  }
  return verdict.is_temporary() ? 2 : 3;
}

bool is_lasting(const Required<Verdict>& verdict) {
  return verdict.is_unknown() || (!verdict->allows() && !verdict->is_temporary());
}

/// The copy's holders according to the manifests, plus the workloads in the binding's `requiredBy`.
std::vector<Holder> holders_of(const References& references, std::size_t index,
                               const Binding& binding) {
  std::vector<Holder> holders = references.copies[index].holders;
  for (const BindingSnapshot& requirer : binding.required_by) {
    if (const auto parent = references.find_by_binding(requirer.ns, requirer.name)) {
      holders.push_back({*parent, Relation::uses});
    }
  }
  return holders;
}

/// Whether the object of `work`, a Work on a replacement cluster, has the same policy as `sibling`
/// and has moved off the member. Under `Front::routes` it is enough that its binding no longer
/// wants a Work there. Under `Front::users_too` the old Work must be gone too, because `rescue` can
/// still restore a Work that exists.
Required<bool> has_moved_from(View& view, const Object& work, const std::string& member,
                              const Binding& sibling, Front front) {
  const auto ref = binding_named_by(work);
  if (!ref) {
    return false;
  }
  const auto binding = view.get(k_control_plane, *ref, ReadMode::watch_all);
  const auto old =
      view.get(k_control_plane, {kinds::k_work, execution_namespace(member), work.name()},
               ReadMode::watch_all);
  if (const Unknown* unknown = first_unknown(binding, old)) {
    return *unknown;
  }
  return binding.is_present() && !read_binding(*binding).wants_work_in(member) &&
         (old.is_absent() || front == Front::routes) &&
         claiming_policy(*binding) == claiming_policy(sibling.object);
}

/// Whether a frontend of the workload's policy has moved off the member. For a Service, that is an
/// Ingress. With the purge mode `Directly` the workload has no Work on its replacement cluster yet,
/// so the references among the Works there cannot show this. Each binding is scheduled on its own,
/// so the frontend may have moved to another cluster than that one.
Required<bool> has_sibling_frontend_moved(View& view, const Binding& workload,
                                          const std::string& member, Time began) {
  const std::string& kind = workload.resource.kind;
  const auto is_frontend = [&](const Binding& binding) {
    return kind == "Service" ? binding.resource.kind == "Ingress"
                             : !is_frontend_kind(kind) && is_frontend_kind(binding.resource.kind);
  };
  const EvictionTask* task = workload.eviction_from(member);
  const auto policy = claiming_policy(workload.object);
  if (task == nullptr || task->purge_mode != PurgeMode::directly || !policy) {
    return false;
  }
  const auto siblings =
      view.lookup(k_control_plane, {kinds::k_binding}, k_by_claimant, describe(*policy));
  if (siblings.is_unknown()) {
    return siblings.unknown();
  }
  for (const Object& object : *siblings) {
    const Binding front = read_binding(object);
    if (object.ns() != workload.object.ns() || !is_frontend(front) || front.wants_work_in(member)) {
      continue;
    }
    for (const TargetCluster& target : front.destinations()) {
      const auto work = work_of_binding(view, front, target.name);
      if (work.is_unknown()) {
        return work.unknown();
      }
      if (work.is_absent() || work->meta().created >= began - k_same_eviction) {
        return true;
      }
    }
  }
  return false;
}

}  // namespace

/// The wholeness check: a breadth-first search over every copy that needs one copy, directly or
/// through others. The result is the most lasting reason to stay that the search finds.
class Assessor::HolderSearch {
 public:
  HolderSearch(Assessor& assessor, const References& references, std::size_t subject,
               const Intent& intent)
      : m_assessor(assessor),
        m_references(references),
        m_subject(references.copies[subject]),
        m_seen{subject},
        m_open{{subject, &intent, false}} {}

  Required<Verdict> run() {
    for (; !m_open.empty(); m_open.pop_front()) {
      const Visit visit = m_open.front();
      for (const Holder& holder : holders_of(m_references, visit.index, visit.intent->binding)) {
        const bool counts = visit.fronts_only
                                ? holder.relation == Relation::fronts
                                : holder.relation != Relation::relies_on || options().is_drain;
        if (counts && !m_seen.contains(holder.index)) {
          examine(holder, visit);
        }
      }
    }
    return m_unanswered ? Required<Verdict>(*m_unanswered) : m_worst;
  }

 private:
  struct Visit {
    std::size_t index;
    const Intent* intent;
    bool fronts_only;
  };

  [[nodiscard]] const Options& options() const { return m_assessor.m_options; }
  [[nodiscard]] const std::string& member() const { return m_assessor.m_member.name; }

  void examine(const Holder& holder, const Visit& held) {
    const PropagatedCopy& copy = m_references.copies[holder.index];
    const auto& intent = m_assessor.intent_for(copy.work);
    if (intent.is_unknown()) {
      note_holder(holder, unchecked(intent.unknown()));
      return;
    }
    if (intent->kind == Intent::Kind::stays && holder.relation == Relation::fronts) {
      note_holder(holder, judge_staying_front(intent->binding, *held.intent));
      if (m_seen_fronts.insert(holder.index).second) {
        m_open.push_back({holder.index, &*intent, true});
      }
      return;
    }
    m_seen.insert(holder.index);
    if (intent->kind == Intent::Kind::stays) {
      note_holder(holder, Verdict::stay(Reason::placed, ""));
      return;
    }
    if (intent->kind == Intent::Kind::moves) {
      if (intent->binding.is_dispatch_suspended(member())) {
        note_holder(holder, Verdict::stay(Reason::suspended, ""));
        return;
      }
      note_holder(holder, m_assessor.judge_alone(*intent));
      m_open.push_back({holder.index, &*intent, false});
    }
    if (goes_first(copy, intent->binding)) {
      keep_worst(Verdict::stay(Reason::awaiting_dependents,
                               "it is removed only after " + describe_manifest(copy.manifest)));
    }
  }

  /// A Service that is placed on every cluster never leaves any of them. Its backend may still be
  /// removed, once the Service is healthy on a cluster that the backend has moved to.
  [[nodiscard]] Required<Verdict> judge_staying_front(const Binding& front,
                                                      const Intent& backend) const {
    const auto& replacements = backend.move.replacements;
    Move move{.needs_only_one = true};
    for (const TargetCluster& target : backend.binding.destinations()) {
      const bool takes_over = replacements.empty() || kubeio::contains(replacements, target.name);
      if (target.name != member() && takes_over && front.destination(target.name) != nullptr) {
        move.replacements.push_back(target.name);
      }
    }
    if (move.replacements.empty()) {
      return Verdict::stay(Reason::placed, "");
    }
    return removal::judge_replacement(m_assessor.m_view, front, member(), move,
                                      options().replacement);
  }

  /// Whether this holder has to be removed before the copy under assessment. A holder that is
  /// propagated as a dependency does not: it leaves only after its parent, so the parent cannot
  /// wait for it.
  [[nodiscard]] bool goes_first(const PropagatedCopy& copy, const Binding& binding) const {
    const bool is_gone =
        (copy.work.is_terminating() && !copy.work.has_finalizer(k_work_finalizer)) ||
        (options().ignores_departing_works && !is_kept_by(binding));
    return copy.tier < m_subject.tier && !is_gone && !is_required_on(binding, member());
  }

  /// Whether the stored binding still wants a Work on the member. In a drain, `binding` may already
  /// show a move that has not been written.
  [[nodiscard]] bool is_kept_by(const Binding& binding) const {
    const auto stored = m_assessor.m_view.get(k_control_plane, binding.ref(), ReadMode::watch_all);
    return stored.is_present() && read_binding(*stored).wants_work_in(member());
  }

  /// Records the holder's verdict, if it keeps the holder, as a reason for the copy to stay too.
  void note_holder(const Holder& holder, const Required<Verdict>& verdict) {
    if (verdict.is_unknown()) {
      m_unanswered = verdict.unknown();
      return;
    }
    if (verdict->allows()) {
      return;
    }
    const std::string name = describe_manifest(m_references.copies[holder.index].manifest);
    const bool is_direct =
        std::any_of(m_subject.holders.begin(), m_subject.holders.end(), [&](const Holder& one) {
          return one.index == holder.index && one.relation != Relation::relies_on;
        });
    std::string why =
        is_direct ? "it is needed by " + name : "it is part of the same application as " + name;
    if (holder.relation == Relation::relies_on) {
      why = "Pods may rely on it, so it leaves after " + name;
    }
    keep_worst(Verdict::stay_with(
        *verdict, verdict->is_temporary() ? fmt::format("{}, and {}", why, verdict->why()) : why));
  }

  void keep_worst(Verdict verdict) {
    if (severity_of_reason(verdict) > severity_of_reason(m_worst)) {
      m_worst = std::move(verdict);
    }
  }

  Assessor& m_assessor;
  const References& m_references;
  const PropagatedCopy& m_subject;
  std::set<std::size_t> m_seen;
  /// Services and routes that stay. They are not in `m_seen`, because each has to be checked again
  /// for each of its backends.
  std::set<std::size_t> m_seen_fronts;
  std::deque<Visit> m_open;
  Verdict m_worst = Allowed::because("nothing on the member needs it any more");
  std::optional<Unknown> m_unanswered;
};

Assessor::Assessor(View& view, Cluster member, Options options, IntentOf intent_of)
    : m_view(view),
      m_member(std::move(member)),
      m_options(options),
      m_intent_of(std::move(intent_of)) {}

Required<Verdict> Assessor::judge(const Intent& intent) {
  auto replacement = judge_replacement(intent);
  if (!is_allowed(replacement)) {
    return replacement;
  }
  auto wholeness = judge_wholeness(intent);
  if (wholeness.is_unknown() || wholeness->reason() == Reason::needed ||
      wholeness->reason() == Reason::unchecked) {
    return wholeness;
  }
  if (auto data = judge_data(intent.binding); !is_allowed(data)) {
    return data;
  }
  if (!m_member.is_ready() && m_options.guards.reassesses_on_recovery) {
    return Verdict::stay(Reason::member_unready,
                         fmt::format("it cannot be removed while {} is not Ready", m_member.name));
  }
  if (wholeness->allows()) {
    wholeness = judge_missing_works(intent);
  }
  if (!is_allowed(wholeness)) {
    return wholeness;
  }
  const auto cleanup =
      m_options.ignores_departing_works ? replacement : judge_cleanup(intent.binding);
  return is_allowed(cleanup) ? replacement : cleanup;
}

Required<Verdict> Assessor::predict(const Intent& intent) {
  // For a claim or another data kind, a workload that still needs it is the reason to report first.
  const auto& alone = judge_alone(intent);
  if (is_lasting(alone) && !is_data_kind(intent.binding.resource)) {
    return alone;
  }
  auto wholeness = judge_wholeness(intent);
  return is_lasting(wholeness) ? wholeness : alone;
}

Required<Verdict> Assessor::judge_replacement(const Intent& intent) {
  if (intent.kind == Intent::Kind::stays) {
    return Verdict::stay(Reason::placed, "its binding keeps it on " + m_member.name);
  }
  if (intent.kind == Intent::Kind::unwanted) {
    return Allowed::because("it is no longer wanted on the member");
  }
  return removal::judge_replacement(m_view, intent.binding, m_member.name, intent.move,
                                    m_options.replacement);
}

Required<std::vector<Binding>> Assessor::users_of(const Binding& binding) {
  const auto references = references_for(binding);
  if (references->is_unknown()) {
    return references->unknown();
  }
  std::vector<Binding> users;
  const auto index = (*references)->find(work_name_of(binding));
  for (const Holder& holder :
       index ? holders_of(**references, *index, binding) : std::vector<Holder>()) {
    const auto& intent = intent_for((*references)->copies[holder.index].work);
    if (intent.is_unknown()) {
      return intent.unknown();
    }
    if (holder.relation != Relation::fronts && holder.relation != Relation::backs &&
        intent->kind == Intent::Kind::moves) {
      users.push_back(intent->binding);
    }
  }
  return users;
}

Required<Verdict> Assessor::judge_data(const Binding& binding) {
  if (!m_options.guards.keeps_data) {
    return Allowed::because("its data may be deleted");
  }
  if (m_options.deletes_volumes) {
    return judge_contents(m_view, m_member, binding, m_options.member_access);
  }
  auto verdict = removal::judge_data(m_view, m_member, binding, m_options.member_access);
  // Nothing is removed from a member that is not Ready, and the data check is repeated when the
  // member is Ready again.
  if (verdict.is_present() && verdict->reason() == Reason::member_unready) {
    verdict = Allowed::because("no volume of it is known");
  }
  return is_allowed(verdict) && m_options.is_drain
             ? judge_mounted_volumes(m_view, m_member, binding, m_options.member_access)
             : verdict;
}

Required<Verdict> Assessor::judge_wholeness(const Intent& intent) {
  if (!m_options.guards.keeps_applications_whole || intent.kind == Intent::Kind::unwanted) {
    return Allowed::because("it may go alone");
  }
  const auto references = references_for(intent.binding);
  if (references->is_unknown()) {
    return unchecked(references->unknown());
  }
  const auto index = (*references)->find(work_name_of(intent.binding));
  return index ? HolderSearch(*this, **references, *index, intent).run()
               : Allowed::because("it has no Work there");
}

Required<Verdict> Assessor::judge_missing_works(const Intent& intent) {
  const Object& subject = intent.binding.object;
  const auto policy = claiming_policy(subject);
  if (!m_options.guards.keeps_applications_whole || intent.kind == Intent::Kind::unwanted ||
      !policy) {
    return Allowed::because("it may go alone");
  }
  const auto waiting = bindings_without_work(m_view, m_member.name, subject.ns());
  if (waiting->is_unknown()) {
    return unchecked(waiting->unknown());
  }
  for (const Binding& other : **waiting) {
    // A Job that has finished elsewhere is placed on a new cluster, and never gets a Work there.
    if (other.object.uid() == subject.uid() || claiming_policy(other.object) != policy ||
        other.resource.kind == "Job") {
      continue;
    }
    const auto placed = m_intent_of(other);
    if (placed.is_unknown()) {
      return unchecked(placed.unknown());
    }
    if (placed->kind == Intent::Kind::stays) {
      return Verdict::stay(Reason::awaiting_dependents,
                           describe_template(other.resource) +
                               " of the same policy is placed on the member but has no "
                               "Work yet, so its dependencies are not known");
    }
  }
  return Allowed::because("each object of its policy has its Work there");
}

Required<Verdict> Assessor::judge_cleanup(const Binding& binding) {
  const auto references = references_for(binding);
  if (references->is_unknown()) {
    return unchecked(references->unknown());
  }
  const auto index = (*references)->find(work_name_of(binding));
  const PropagatedCopy* copy = index ? &(*references)->copies[*index] : nullptr;
  const bool is_crd = binding.resource.kind == kinds::k_crd.kind;
  const bool cleans_up = copy != nullptr && (is_crd || !copy->operated_groups.empty());
  const auto endpoint =
      cleans_up ? connect_to_member(m_view, m_member, m_options.member_access) : Absent();
  if (endpoint.is_unknown()) {
    return unchecked(endpoint.unknown());
  }
  if (endpoint.is_absent()) {
    return Allowed::because("the member has nothing to clean up first");
  }
  return is_crd ? judge_garbage_collection(m_view, *endpoint, copy->manifest)
                : judge_finalized(m_view, *endpoint, copy->operated_groups);
}

const Required<Verdict>& Assessor::judge_alone(const Intent& intent) {
  const std::string& uid = intent.binding.object.uid();
  if (const auto known = m_alone.find(uid); known != m_alone.end()) {
    return known->second;
  }
  const auto data = judge_data(intent.binding);
  return m_alone.emplace(uid, is_lasting(data) ? data : judge_replacement(intent)).first->second;
}

const Observed<Intent>& Assessor::intent_for(const Object& work) {
  if (const auto known = m_intents.find(work.name()); known != m_intents.end()) {
    return known->second;
  }
  const auto read = [&]() -> Observed<Intent> {
    const auto binding = binding_of_work(m_view, work, ReadMode::watch_all);
    if (binding.is_unknown()) {
      return binding.unknown();
    }
    if (binding.is_absent()) {
      return Intent{work.is_terminating() ? Intent::Kind::unwanted : Intent::Kind::stays};
    }
    return m_intent_of(read_binding(*binding));
  };
  return m_intents.emplace(work.name(), read()).first->second;
}

/// Outside a drain only the binding's namespace is read, except for the kinds that are commonly
/// referred to from other namespaces.
std::shared_ptr<const Required<References>> Assessor::references_for(const Binding& binding) {
  const std::string& kind = binding.resource.kind;
  const bool is_shared = kind == "Gateway" || kind.ends_with("Route") ||
                         kind == kinds::k_role.kind || kind == kinds::k_role_binding.kind;
  return references_on(m_view, m_member.name,
                       m_options.is_drain || is_shared ? "" : binding.resource.ns);
}

Required<bool> has_frontend_moved(View& view, const Intent& intent, const std::string& member,
                                  Time began, Front front) {
  const auto is_ahead = [&](Relation relation) {
    return relation == Relation::fronts ||
           (front == Front::users_too && relation != Relation::relies_on);
  };
  std::vector<std::string> clusters = intent.move.replacements;
  for (const EvictionTask& task : intent.binding.evictions) {
    if (task.cluster != member) {
      clusters.push_back(task.cluster);
    }
  }
  for (const std::string& cluster : clusters) {
    const auto references = references_on(view, cluster, intent.binding.resource.ns);
    if (references->is_unknown()) {
      return references->unknown();
    }
    const auto& copies = (*references)->copies;
    const auto index = (*references)->find(work_name_of(intent.binding));
    if (!index) {
      if (auto left = has_sibling_frontend_moved(view, intent.binding, member, began);
          left.is_unknown() || *left) {
        return left;
      }
      continue;
    }
    std::set<std::size_t> seen{*index};
    for (std::deque<std::size_t> open{*index}; !open.empty(); open.pop_front()) {
      for (const Holder& holder : copies[open.front()].holders) {
        const Object& work = copies[holder.index].work;
        if (!is_ahead(holder.relation) || placed_at(view, work) < began - k_same_eviction ||
            !seen.insert(holder.index).second) {
          continue;
        }
        if (auto left = has_moved_from(view, work, member, intent.binding, front);
            left.is_unknown() || *left) {
          return left;
        }
        open.push_back(holder.index);
      }
    }
  }
  return false;
}

Required<bool> may_frontend_follow(View& view, const Intent& intent, const std::string& member) {
  const auto references = references_on(view, member, intent.binding.resource.ns);
  if (references->is_unknown()) {
    return references->unknown();
  }
  const auto& copies = (*references)->copies;
  const auto index = (*references)->find(work_name_of(intent.binding));
  for (const Holder& holder : index ? copies[*index].holders : std::vector<Holder>()) {
    const auto object = holder.relation == Relation::fronts
                            ? binding_of_work(view, copies[holder.index].work, ReadMode::watch_all)
                            : Absent();
    if (object.is_unknown()) {
      return object.unknown();
    }
    for (const std::string& cluster : intent.move.replacements) {
      if (object.is_present() && read_binding(*object).eviction_from(cluster) != nullptr) {
        return true;
      }
    }
  }
  return false;
}

Verdict judge_as_karmada(const Guards& guards, std::string why) {
  return guards.make_before_break ? Verdict::stay(Reason::awaiting_replacement, std::move(why))
                                  : Allowed::because(std::move(why));
}

}  // namespace core::removal
