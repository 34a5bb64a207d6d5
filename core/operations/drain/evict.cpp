#include "core/operations/drain/evict.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "core/api/work.hpp"
#include "core/controllers/placement/eviction_intent.hpp"
#include "core/helper/find_work.hpp"
#include "core/helper/hints.hpp"
#include "core/helper/indexes.hpp"
#include "core/helper/object_edit.hpp"
#include "core/helper/policy_schema.hpp"
#include "kubeio/base/text.hpp"

namespace core {
namespace {

constexpr const char* k_eviction_starting = "its eviction is starting";
constexpr const char* k_awaiting_parents =
    "it is waiting to move with the workloads that depend on it";
constexpr const char* k_deleting_directly =
    "its old copy is being deleted without waiting for a replacement";

/// The assessors that all bindings of one reconcile share, by the name of the cluster.
using Assessors = std::map<std::string, removal::Assessor>;

class DrainItemReconciler {
 public:
  DrainItemReconciler(View& view, const DrainRequest& request, const Cluster& member,
                      const DrainItems& items, const DrainItem& item, Assessors& assessors)
      : m_view(view),
        m_request(request),
        m_member(member),
        m_items(items),
        m_item(item),
        m_state(item.state),
        m_binding(item.binding()),
        m_assessors(assessors) {}

  [[nodiscard]] DrainResult reconcile() const {
    if (m_binding.object.is_terminating()) {
      return waits("it is being deleted");
    }
    if (m_item.obstacle) {
      return {.move = *m_item.obstacle};
    }
    if (m_item.destination) {
      return start(*m_item.destination);
    }
    std::vector<EvictionTask> tasks = m_binding.evictions;
    std::erase_if(tasks,
                  [&](const EvictionTask& task) { return !concerns_drain(task, m_request); });
    if (const std::string unsupported = why_unsupported(m_binding.object);
        !unsupported.empty() && !tasks.empty()) {
      return stays(unsupported, "remove that field from its policy, and run the drain again");
    }
    return tasks.empty() ? reconcile_as_dependency() : finish(tasks);
  }

 private:
  using State = DrainMove::State;
  using Reason = removal::Reason;

  [[nodiscard]] static DrainResult waits(std::string reason, Hint next = {}) {
    return {.move = {.reason = std::move(reason), .next = std::move(next)}};
  }

  [[nodiscard]] static DrainResult stays(std::string reason, Hint next) {
    return {staying(std::move(reason), std::move(next))};
  }

  [[nodiscard]] static DrainResult moved() { return {.move = {.state = State::moved}}; }

  [[nodiscard]] static bool allows(const Observed<removal::Verdict>& verdict) {
    return verdict.is_present() && verdict->allows();
  }

  /// Whether the verdict allows the deletion now, or will allow it without help from the user.
  [[nodiscard]] static bool allows_eventually(const Observed<removal::Verdict>& verdict) {
    return verdict.is_present() && (verdict->allows() || verdict->is_temporary());
  }

  /// The drained member is assessed as it will be once every planned eviction has started. Any
  /// other cluster that a workload has to leave too is assessed by the bindings as they are stored.
  [[nodiscard]] removal::Assessor& assessor_of(const Cluster& cluster) const {
    const bool is_drained = cluster.name == m_request.name;
    const removal::Options options{
        .is_drain = is_drained,
        .deletes_volumes = is_drained && m_request.deletes_volumes,
        .ignores_departing_works = m_request.dry_run,
        .member_access = removal::MemberAccess::optional,
        .replacement = {m_request.assumes_health, m_request.dry_run, m_request.together}};
    // The assessor outlives this reconciler, so `this` must not be captured.
    const auto intent_of = [&items = m_items, is_drained,
                            name = cluster.name](const Binding& binding) {
      const auto item = is_drained ? items.find(binding.object.uid()) : items.end();
      return item != items.end() ? item->second.intent : stored_intent(binding, name);
    };
    return m_assessors.try_emplace(cluster.name, m_view, cluster, options, intent_of).first->second;
  }

  [[nodiscard]] removal::Assessor& assessor() const { return assessor_of(m_member); }
  [[nodiscard]] Hint why() const { return hints::why(m_binding.resource); }

  /// Tells the user how to allow the deletion of data. `--delete-volumes` covers neither objects
  /// that the member created itself nor volumes on another member, so those need the annotation.
  [[nodiscard]] Hint data_deletion_hint() const {
    return m_request.deletes_volumes ? "to delete that too, annotate its template with " +
                                           std::string(removal::k_opt_in_annotation) + "=true"
                                     : "copy the data, then run again with --delete-volumes";
  }

  [[nodiscard]] DrainResult without_replacement() const {
    for (const TargetCluster& target : m_binding.clusters) {
      if (target.name != m_member.name && m_request.drains(target.name)) {
        return stays(
            "its replacement is on " + target.name + ", which is being drained too",
            "move it off " + target.name + ", or cancel the drain: " + m_request.cancel_command());
      }
    }
    const auto scheduled = find_condition(m_binding.object, "Scheduled");
    if (!scheduled || scheduled->status != "False") {
      return waits("the scheduler has yet to place all of it elsewhere", why());
    }
    return stays("it is being evicted, but has nowhere to go: " + scheduled->message,
                 "change its policy, or cancel the drain: " + m_request.cancel_command());
  }

  /// Translates a verdict that keeps the old copy into the object's state and advice for the user.
  [[nodiscard]] DrainResult kept_by(const Observed<removal::Verdict>& verdict) const {
    if (verdict.is_unknown()) {
      return waits(verdict.unknown().error.cause, verdict.unknown().error.next);
    }
    const std::string& reason = verdict->why();
    if (verdict->is_temporary() || verdict->root() == Reason::unchecked) {
      return waits(reason, verdict->reason() == Reason::awaiting_replacement ? why() : Hint());
    }
    switch (verdict->reason()) {
      case Reason::needed:
        return {.move = {.state = State::follows, .reason = reason}};
      case Reason::no_replacement:
        return without_replacement();
      case Reason::health_unknown:
        return stays(reason, "check the new copy yourself, then run again with --assume-healthy");
      case Reason::too_few_replicas:
        return stays(reason, "change the override; to find it, run: " + why());
      case Reason::member_unready:
        return {staying_while_unready(m_member.name)};
      default:
        return stays(reason, verdict->is_for_data() ? data_deletion_hint() : why());
    }
  }

  [[nodiscard]] Plan write(const Json& json, const Event& event) const {
    Plan plan = patch_if_changed(m_binding, json, event.message);
    plan.events.push_back(binding_event(m_view, m_binding, event));
    return plan;
  }

  /// Whether only finished Jobs need this dependency on the member. A finished Job stays, so the
  /// controllers keep its dependencies there too.
  [[nodiscard]] bool is_required_only_by_finished_jobs() const {
    const auto is_finished_or_gone = [&](const BindingSnapshot& requirer) {
      const auto parent = m_view.get(k_control_plane, requirer.ref(), ReadMode::watch_all);
      const auto item = parent.is_present() ? m_items.find(parent->uid()) : m_items.end();
      return find_target(requirer.clusters, m_member.name) == nullptr ||
             (item != m_items.end() && item->second.obstacle &&
              item->second.obstacle->state == State::finished);
    };
    return std::all_of(m_binding.required_by.begin(), m_binding.required_by.end(),
                       is_finished_or_gone);
  }

  /// Whether `spec.requiredBy` still lists `cluster` for a parent that has left that cluster. If
  /// the task ended now, the stale entry would keep the copy, and the copy would be deleted later
  /// without any removal check.
  [[nodiscard]] bool has_outdated_requirer(const std::string& cluster) const {
    const auto has_left = [&](const BindingSnapshot& requirer) {
      if (find_target(requirer.clusters, cluster) == nullptr) {
        return false;
      }
      const auto parent = m_view.get(k_control_plane, requirer.ref(), ReadMode::watch_all);
      return parent.is_present() && !kubeio::contains(k_bindings_by_cluster.keys(*parent), cluster);
    };
    return !m_request.dry_run &&
           std::any_of(m_binding.required_by.begin(), m_binding.required_by.end(), has_left);
  }

  /// Handles a dependency that has no eviction task, and that moves when its parents do.
  [[nodiscard]] DrainResult reconcile_as_dependency() const {
    if (const auto verdict = assessor().predict(m_item.intent); !allows_eventually(verdict)) {
      return kept_by(verdict);
    }
    if (is_required_only_by_finished_jobs()) {
      return {.move = {.state = State::finished,
                       .reason = "it is a dependency of a Job that has finished"}};
    }
    return m_request.dry_run ? moved() : waits(k_awaiting_parents);
  }

  /// Whether an object that does move uses this one, and so needs it on the new cluster.
  [[nodiscard]] bool is_needed_elsewhere() const {
    const auto users = assessor().users_of(m_binding);
    const auto moves = [&](const Binding& user) {
      const auto item = m_items.find(user.object.uid());
      return item != m_items.end() && (!item->second.destination ||
                                       allows_eventually(assessor().predict(item->second.intent)));
    };
    return users.is_present() && std::any_of(users->begin(), users->end(), moves);
  }

  [[nodiscard]] DrainResult start(const DrainDestination& destination) const {
    // An evicted copy gets no more updates, so do not evict a copy that would have to stay anyway.
    // The exception is an object, other than a workload, that a moving object needs.
    const auto eventual_verdict = assessor().predict(m_item.intent);
    const bool may_be_needed = !m_item.is_workload && !destination.replacements.empty();
    if (!allows_eventually(eventual_verdict) && !(may_be_needed && is_needed_elsewhere())) {
      return kept_by(eventual_verdict);
    }
    // A `Directly` task deletes the old copy at once, so the removal is checked before the task is
    // written. The workload does not wait for its Service to be deleted first, because a drain that
    // stopped between the two could not be cancelled.
    const bool is_directly = m_item.is_purged_directly();
    if (is_directly || destination.replacements.empty()) {
      const auto verdict = is_directly ? assessor().judge(m_item.intent)
                                       : assessor().judge_replacement(m_item.intent);
      const bool awaits_dependents =
          verdict.is_present() && verdict->reason() == Reason::awaiting_dependents;
      if (!allows(verdict) && !awaits_dependents) {
        return kept_by(verdict);
      }
    }
    DrainResult result = waits(k_eviction_starting);
    const std::string drained = destination.leaving.size() > 1 ? m_member.name : "it";
    result.plan =
        write(m_item.intent.binding.object.json(),
              {"Evicting", fmt::format("evicting from {}: {} is being drained",
                                       kubeio::join(destination.leaving, ", "), drained)});
    result.leaving = destination.leaving;
    if (is_directly) {
      note_what_remains(m_member, result.plan);
    }
    return result;
  }

  /// Handles a `Directly` failover whose task suppresses the deletion of the old copy, which also
  /// keeps the replacement from starting.
  [[nodiscard]] DrainResult release_directly(const EvictionTask& task) const {
    const auto verdict = assessor().judge(m_item.intent);
    if (!allows(verdict)) {
      return kept_by(verdict);
    }
    // musterctl's controllers resume the failover by themselves, unless the deletion is allowed
    // only because of this drain's `--delete-volumes`.
    if (!m_request.allows_downtime && m_request.deletes_volumes) {
      return stays(
          "it has failed over with purgeMode Directly, so the old copy must be deleted before the "
          "new one starts",
          "to stop it here and then start it elsewhere, add --allow-downtime");
    }
    if (!m_request.allows_downtime) {
      return waits(k_deleting_directly, why());
    }
    BindingTargets binding_targets = m_state.binding_targets;
    binding_targets.lift_suppression(task.cluster, *verdict);
    DrainResult result = waits(k_deleting_directly);
    result.plan = write(
        with_binding_targets(m_binding, binding_targets).object.json(),
        {"Evicted", fmt::format("a drain is deleting the old copy on {}: purgeMode is Directly",
                                task.cluster)});
    note_what_remains(m_member, result.plan);
    return result;
  }

  /// Returns nothing if the drain may end the task, and otherwise what to do instead. A task that
  /// would time out is first given `suppressDeletion: true`, which makes it the drain's to end.
  [[nodiscard]] std::optional<DrainResult> take_over(const EvictionTask& task) const {
    const bool is_directly = task.purge_mode == PurgeMode::directly;
    if (is_directly && task.suppress_deletion == true) {
      return release_directly(task);
    }
    if (is_directly || task.suppress_deletion == false) {
      return m_request.dry_run ? moved() : waits(k_deleting_directly, why());
    }
    if (task.purge_mode == PurgeMode::never && task.reason != k_volume_kept_reason) {
      return stays(
          "it has failed over with purgeMode Never, so the old copy is not deleted until you "
          "confirm",
          "to delete the old copy, set suppressDeletion: false in its binding's eviction task");
    }
    if (task.suppress_deletion) {
      return std::nullopt;
    }
    BindingTargets binding_targets = m_state.binding_targets;
    Eviction suppressed = *binding_targets.eviction_from(task.cluster);
    suppressed.task.suppress_deletion = true;
    binding_targets.amend_eviction(suppressed);
    return DrainResult{
        {.reason = "the drain is taking over an eviction that had already started"},
        patch_binding_targets(m_binding, binding_targets, "its eviction must not time out")};
  }

  [[nodiscard]] std::optional<DrainResult> update_affinity() const {
    const auto affinity = outdated_affinity(m_state);
    if (!affinity) {
      return std::nullopt;
    }
    Json json = m_binding.object.json();
    json["status"]["schedulerObservingAffinityName"] = *affinity;
    return DrainResult{{.reason = k_eviction_starting},
                       patch_if_changed(m_binding, json,
                                        "it has moved to the clusters of " + *affinity, "status")};
  }

  void note_what_remains(const Cluster& cluster, Plan& plan) const {
    const std::string name = describe_template(m_binding.resource);
    if (m_binding.preserve) {
      plan.notes.push_back({Note::Kind::kept, cluster.name, name,
                            "its policy has preserveResourcesOnDeletion, so the old copy stays "
                            "there, no longer managed by Karmada"});
      return;
    }
    const auto work = work_of_binding(m_view, m_binding, cluster.name);
    for (const Object& manifest : work.is_present() ? read_work(*work).manifests : Objects()) {
      const auto seen = removal::claims_left_by(m_view, cluster, *work, manifest,
                                                removal::MemberAccess::optional);
      const auto claims =
          seen.is_present() ? *seen : *removal::retained_claims(m_view, std::nullopt, manifest);
      for (const ObjectRef& claim : claims) {
        plan.notes.push_back({Note::Kind::kept, cluster.name, describe(claim),
                              name + " retains its claims, so this one and its volume remain"});
      }
    }
  }

  [[nodiscard]] DrainResult finish(const std::vector<EvictionTask>& tasks) const {
    BindingTargets binding_targets = m_state.binding_targets;
    DrainResult result = waits("its old copy is being removed");
    std::vector<std::string> messages;
    for (const EvictionTask& task : tasks) {
      if (auto other = is_dependency_task(task) ? std::nullopt : take_over(task)) {
        return *other;
      }
      if (auto other = m_state.schedule_request.is_divided() ? update_affinity() : std::nullopt) {
        return *other;
      }
      const Cluster* cluster = find_cluster(m_state.fleet, task.cluster);
      if (cluster == nullptr) {
        binding_targets.forget_eviction(task.cluster);
        continue;
      }
      const auto verdict = assessor_of(*cluster).judge(stored_intent(m_binding, task.cluster));
      if (!allows(verdict)) {
        return kept_by(verdict);
      }
      if (has_outdated_requirer(task.cluster)) {
        return waits(k_awaiting_parents);
      }
      // With the old affinity name in the status, the object would move back after an uncordon.
      if (auto other = update_affinity()) {
        return *other;
      }
      binding_targets.end_eviction(task.cluster, *verdict);
      messages.push_back(
          fmt::format("a drain is deleting the old copy on {}: {}", task.cluster, verdict->why()));
      note_what_remains(*cluster, result.plan);
    }
    result.plan.merge(write(with_binding_targets(m_binding, binding_targets).object.json(),
                            {"Evicted", kubeio::join(messages, "; ")}));
    return result;
  }

  View& m_view;
  const DrainRequest& m_request;
  const Cluster& m_member;
  const DrainItems& m_items;
  const DrainItem& m_item;
  const BindingState& m_state;
  const Binding& m_binding;
  Assessors& m_assessors;
};

}  // namespace

std::map<std::string, DrainResult> reconcile_drain_items(View& view, const DrainRequest& request,
                                                         const Cluster& member,
                                                         const DrainItems& items) {
  Assessors assessors;
  std::map<std::string, DrainResult> results;
  for (const auto& [uid, item] : items) {
    results[uid] = DrainItemReconciler(view, request, member, items, item, assessors).reconcile();
    results[uid].move.object = describe_template(item.binding().resource);
  }
  return results;
}

}  // namespace core
