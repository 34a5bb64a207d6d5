#include "core/operations/detach/delete_cluster.hpp"

#include <fmt/core.h>

#include "core/api/binding.hpp"
#include "core/controllers/placement/binding_targets.hpp"
#include "core/election/leases.hpp"
#include "core/engine/plan/steps.hpp"
#include "core/helper/indexes.hpp"
#include "core/operations/detach/delete_works.hpp"
#include "core/removal/contents.hpp"
#include "core/removal/requested.hpp"
#include "kubeio/base/text.hpp"

namespace core {
namespace {

constexpr const char* k_nudge_annotation = "musterctl.karmada.io/nudged";
constexpr Duration k_nudge_interval = 250ms;
constexpr const char* k_forced = "--force has stopped waiting for it";

/// The Cluster and its execution namespace, where they still exist.
struct RemainingObjects {
  std::optional<Object> cluster;
  std::optional<Object> execution_ns;
};

/// Reads both objects, or else adds a wait to the plan. If the name has been attached again since
/// the preflight, both belong to the new attachment, and a failure is added.
std::optional<RemainingObjects> read_remaining_objects(View& view, Plan& plan,
                                                       const DetachState& state) {
  const auto cluster = view.get(k_control_plane, state.cluster_ref(), ReadMode::watch);
  const auto execution_ns =
      view.get(k_control_plane, execution_namespace_ref(state.name), ReadMode::watch);
  if (const Unknown* unknown = first_unknown(cluster, execution_ns)) {
    plan.await(*unknown);
    return std::nullopt;
  }
  // If the preflight found an agent but no Cluster, that agent may have been starting, and have
  // created its Cluster since. Such a Cluster is still this attachment's.
  const bool is_reattached =
      cluster.is_present() &&
      (state.cluster ? cluster->uid() != state.cluster->object.uid()
                     : state.agents.empty() || cluster->text("spec.id") != state.member_id);
  if (is_reattached) {
    plan.failures.push_back(
        {.cluster = state.name,
         .cause =
             "it was attached again while this command ran; the new attachment is left unchanged",
         .next = "to remove the new attachment too, run the same command again"});
    return std::nullopt;
  }
  return RemainingObjects{cluster.is_present() ? std::optional(*cluster) : std::nullopt,
                          execution_ns.is_present() ? std::optional(*execution_ns) : std::nullopt};
}

/// Whether this command does the controller-manager's work for the Cluster, because none is running
/// or `--force` has stopped waiting. The agent's credentials do not allow that.
bool acts_as_controller_manager(View& view, Plan& plan, const DetachState& state) {
  if (state.agent_credentials) {
    return false;
  }
  if (state.force && view.now() < state.force_at) {
    plan.requeue_by(state.force_at);
  }
  return view.now() >= state.force_at || is_manager_down(view, plan, state.name);
}

/// Deletes the Cluster, and then gets its execution namespace to terminate.
Plan start_deletion(View& view, const DetachState& state, const RemainingObjects& left) {
  if (left.cluster && !left.cluster->is_terminating()) {
    Step step = steps::remove(k_control_plane, kinds::k_cluster, *left.cluster,
                              state.name + " is being detached");
    // Another run may add the keep-workloads annotation at any moment, so the Cluster is deleted
    // only if it is unchanged.
    step.write.if_resource_version = left.cluster->meta().resource_version;
    return Plan::of(std::move(step));
  }
  Plan plan;
  if (!left.execution_ns || left.execution_ns->is_terminating()) {
    return plan;
  }
  if (acts_as_controller_manager(view, plan, state) || !left.cluster || state.is_lost) {
    const Step step = steps::remove(k_control_plane, kinds::k_namespace, *left.execution_ns,
                                    "its Cluster is deleted");
    return plan.merge(Plan::of(state.agent_credentials ? steps::optional(step) : step));
  }
  return plan.merge(Plan::waiting(
      {.cluster = k_control_plane.cluster,
       .object = describe(left.execution_ns->ref(kinds::k_namespace)),
       .cause = "the controller-manager has not begun to delete it",
       .next = "check the controller-manager's log, then run the same command again"}));
}

/// Removes the namespace without waiting for Kubernetes' namespace controller. That controller
/// would delete the contents, so this function deletes them first, finalizers included.
Plan force_delete_namespace(View& view, const Object& execution_ns) {
  const auto items = contents_of(view, k_control_plane, execution_ns.name());
  if (items.is_pending()) {
    return Plan::awaiting(items.unknown());
  }
  const auto works =
      view.list(k_control_plane, {kinds::k_work, execution_ns.name()}, ReadMode::watch);
  if (works.is_unknown()) {
    return Plan::awaiting(works.unknown());
  }
  std::vector<TypedObject> inside = items.is_present() ? *items : std::vector<TypedObject>();
  std::erase_if(inside, [](const TypedObject& item) { return item.type == kinds::k_work; });
  Plan plan;
  for (const Object& work : *works) {
    plan.steps.push_back(
        work.meta().finalizers.empty()
            ? removal::delete_work(removal::judge_work_without_finalizer(work), work)
            : steps::remove_finalizers(k_control_plane, kinds::k_work, work, work.meta().finalizers,
                                       k_forced));
  }
  for (const auto& [type, object] : inside) {
    plan.steps.push_back(object.is_terminating()
                             ? steps::remove_finalizers(k_control_plane, type, object,
                                                        object.meta().finalizers, k_forced)
                             : steps::remove(k_control_plane, type, object, k_forced));
  }
  if (!plan.steps.empty()) {
    return plan;
  }
  if (!execution_ns.meta().finalizers.empty()) {
    return Plan::of(steps::remove_finalizers(k_control_plane, kinds::k_namespace, execution_ns,
                                             execution_ns.meta().finalizers, k_forced));
  }
  Json body = execution_ns.json();
  body["spec"]["finalizers"] = Json::array();
  return Plan::of(
      steps::update(k_control_plane, kinds::k_namespace, execution_ns, body, k_forced, "finalize"));
}

Error held_by_finalizer(const DetachState& state, const ResourceType& type, const Object& object) {
  return {.cluster = k_control_plane.cluster,
          .object = describe(object.ref(type)),
          .cause = "it is held by the finalizer " + kubeio::join(object.meta().finalizers, ", "),
          .next = state.wait_advice("check the controller that owns the finalizer",
                                    "remove the finalizer")};
}

Plan await_namespace(View& view, const DetachState& state, const Object& execution_ns) {
  Plan plan;
  const auto works = view.list(k_control_plane, state.works_query(), ReadMode::watch);
  for (const Object& work : works.is_present() ? *works : Objects()) {
    if (!work.meta().finalizers.empty() && plan.waits.size() < 10) {
      plan.waits.push_back(held_by_finalizer(state, kinds::k_work, work));
    }
  }
  if (!plan.waits.empty()) {
    return plan;
  }
  if (!execution_ns.meta().finalizers.empty()) {
    return Plan::waiting(held_by_finalizer(state, kinds::k_namespace, execution_ns));
  }
  std::string cause = "Kubernetes is deleting it, which takes five seconds";
  for (const Json* condition : items_at(execution_ns.json(), "status.conditions")) {
    if (text_at(*condition, "status") == "True") {
      cause = text_at(*condition, "message");
    }
  }
  return Plan::waiting(
      {.cluster = k_control_plane.cluster,
       .object = describe(execution_ns.ref(kinds::k_namespace)),
       .cause = cause,
       .next = "run the same command again, or add --force, which does not wait for it"});
}

/// Removes the cluster from `spec.clusters` of every binding if `by_ourselves` is set, and
/// otherwise waits for the scheduler to do so. The Cluster's finalizer stays while any binding
/// targets the cluster. Nothing is rescheduled here: when the scheduler runs again, it finds too
/// few replicas assigned and reschedules them.
Plan remove_from_bindings(View& view, const DetachState& state, bool by_ourselves) {
  Plan plan;
  std::vector<std::string> waiting;
  for (const ResourceType& type : {kinds::k_binding, kinds::k_cluster_binding}) {
    const auto bindings = view.lookup(k_control_plane, {type}, k_bindings_by_cluster, state.name);
    if (bindings.is_unknown()) {
      plan.await(bindings.unknown());
      continue;
    }
    for (const Object& object : *bindings) {
      const Binding binding = read_binding(object);
      if (!binding.is_target(state.name)) {
        continue;
      }
      // The scheduler ignores a binding whose scheduling is suspended, so never wait for it.
      if (by_ourselves || binding.is_scheduling_suspended()) {
        Json others = at(object.json(), "spec.clusters");
        others.erase_if([&](const Json& one) { return text_at(one, "name") == state.name; });
        plan.steps.push_back(steps::patch(k_control_plane, type, object,
                                          {{"spec", {{"clusters", others}}}},
                                          state.name + " is being detached"));
      } else {
        waiting.push_back(describe(object.ref(type)));
      }
    }
  }
  if (!waiting.empty()) {
    plan.waits.push_back(
        {.cluster = k_control_plane.cluster,
         .cause = fmt::format("the scheduler has not removed {} from the target clusters of {}",
                              state.name, kubeio::first_few(waiting)),
         .next = state.wait_advice("check the Scheduled condition of each binding",
                                   "go on without the scheduler")});
  }
  return plan;
}

/// Updates an annotation on the terminating Cluster, so that Karmada's cluster controller
/// reconciles it now. Without a change, that controller retries only every ten seconds.
Plan trigger_cluster_reconcile(View& view, const DetachState& state, const Object& cluster) {
  Plan plan = Plan::waiting(held_by_finalizer(state, kinds::k_cluster, cluster));
  const auto last = kubeio::parse_time(cluster.annotation(k_nudge_annotation));
  if (!cluster.has_finalizer(k_cluster_finalizer)) {
    return plan;
  }
  if (last && view.now() >= *last && view.now() < *last + k_nudge_interval) {
    return plan.requeue_by(*last + k_nudge_interval);
  }
  // One update is normally enough. Listing all bindings is costly, so they are checked only if an
  // earlier update did not help.
  if (last && !state.agent_credentials) {
    if (Plan bindings = remove_from_bindings(view, state, false); !bindings.is_settled()) {
      return bindings;
    }
  }
  const auto now = kubeio::format_micro_time(view.now());
  const char* reason = "so that Karmada's cluster controller reconciles it now";
  Json body = cluster.json();
  body["metadata"]["annotations"][k_nudge_annotation] = now;
  return plan.merge(Plan::of(steps::optional(
      state.agent_credentials
          ? steps::update(k_control_plane, kinds::k_cluster, cluster, body, reason, "status")
          : steps::annotate(k_control_plane, kinds::k_cluster, cluster, k_nudge_annotation, now,
                            reason))));
}

/// Removes the binding's task for the cluster if Karmada's taint manager has started that task,
/// or if the task is a hold of `guard`, which may no longer be running.
/// musterctl's controllers remove their own tasks. A task with `preservedLabelState` stays, because
/// the replacement needs that state.
Plan remove_eviction_task(const Binding& binding, const std::string& cluster) {
  BindingTargets targets = read_binding_targets(binding);
  const Eviction* eviction = targets.eviction_from(cluster);
  const std::string reason = "nothing is left to evict from " + cluster;
  if ((eviction != nullptr && eviction->task.is_guard_hold()) ||
      find_target(targets.advance_holds, cluster) != nullptr) {
    targets.forget_eviction(cluster);
    return Plan::of(steps::optional(patch_binding_targets(binding, targets, reason).steps.at(0)));
  }
  if (eviction == nullptr || eviction->task.reason != k_taint_reason || eviction->before) {
    return {};
  }
  Json others = at(binding.object.json(), "spec.gracefulEvictionTasks");
  others.erase_if([&](const Json& task) {
    return text_at(task, "fromCluster") == cluster && !task.contains("preservedLabelState");
  });
  if (others.size() == binding.evictions.size()) {
    return {};
  }
  return Plan::of(
      steps::optional(steps::patch(k_control_plane, binding.type(), binding.object,
                                   {{"spec", {{"gracefulEvictionTasks", others}}}}, reason)));
}

}  // namespace

Plan delete_cluster(View& view, DetachState& state) {
  Plan plan;
  const auto left = read_remaining_objects(view, plan, state);
  if (!left) {
    return plan;
  }
  // Deleting the Cluster deletes all its Works, so any Work that has appeared or changed must get
  // its verdict first.
  plan = delete_works_before_cluster(view, state);
  if (plan.is_settled() && left->cluster && !left->cluster->is_terminating()) {
    plan = hold_remaining_works(view, state);
  }
  return plan.is_settled() ? start_deletion(view, state, *left) : plan;
}

Plan await_cluster_deletion(View& view, const DetachState& state) {
  Plan plan;
  const auto left = read_remaining_objects(view, plan, state);
  if (!left) {
    return plan;
  }
  plan = start_deletion(view, state, *left);
  if (!plan.is_settled() || (!left->cluster && !left->execution_ns)) {
    return plan;
  }
  const bool is_ours_to_do = acts_as_controller_manager(view, plan, state);
  const bool is_forced = !state.agent_credentials && view.now() >= state.force_at;
  const bool unbinds =
      !state.agent_credentials && (is_forced || is_scheduler_down(view, plan, state.name));
  if (left->cluster && (unbinds || is_ours_to_do)) {
    plan.merge(remove_from_bindings(view, state, unbinds));
  }
  if (left->execution_ns) {
    return plan.merge(is_forced ? force_delete_namespace(view, *left->execution_ns)
                                : await_namespace(view, state, *left->execution_ns));
  }
  const Object& cluster = *left->cluster;
  if (!plan.is_settled()) {
    return plan;
  }
  if (is_forced) {
    return Plan::of(steps::remove_finalizers(k_control_plane, kinds::k_cluster, cluster,
                                             cluster.meta().finalizers, k_forced));
  }
  if (is_ours_to_do && cluster.has_finalizer(k_cluster_finalizer)) {
    return Plan::of(steps::remove_finalizers(k_control_plane, kinds::k_cluster, cluster,
                                             {k_cluster_finalizer},
                                             "no controller-manager is running to remove its "
                                             "finalizer, and its execution namespace is gone"));
  }
  return plan.merge(trigger_cluster_reconcile(view, state, cluster));
}

Plan remove_eviction_tasks(View& view, const DetachState& state) {
  const auto cluster = view.get(k_control_plane, state.cluster_ref(), ReadMode::watch);
  if (cluster.is_unknown()) {
    return Plan::awaiting(cluster.unknown());
  }
  if (cluster.is_present()) {
    return {};  // The name has been attached again, and the tasks may keep that member's copies.
  }
  Plan plan;
  for (const ResourceType& type : {kinds::k_binding, kinds::k_cluster_binding}) {
    const auto bindings = view.lookup(k_control_plane, {type}, k_bindings_by_cluster, state.name);
    if (bindings.has_failed() && kubeio::is_denied(bindings.unknown().error)) {
      plan.notes.push_back({Note::Kind::warning, state.name, "",
                            "eviction tasks for it may remain: " + bindings.unknown().error.cause});
    } else if (bindings.is_unknown()) {
      plan.await(bindings.unknown());
    } else {
      for (const Object& binding : *bindings) {
        plan.merge(remove_eviction_task(read_binding(binding), state.name));
      }
    }
  }
  return plan;
}

}  // namespace core
