#include "core/controllers/cluster/cluster_controller.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "core/api/binding.hpp"
#include "core/api/kinds.hpp"
#include "core/api/names.hpp"
#include "core/controllers/cluster/taint_controller.hpp"
#include "core/controllers/execution/delete_resources.hpp"
#include "core/engine/plan/events.hpp"
#include "core/engine/plan/steps.hpp"
#include "core/helper/detach_labels.hpp"
#include "core/helper/hints.hpp"
#include "core/helper/indexes.hpp"
#include "core/helper/object_edit.hpp"
#include "core/helper/rbac.hpp"
#include "core/removal/requested.hpp"
#include "kubeio/base/text.hpp"

namespace core {
namespace {

Plan ensure_execution_namespace(View& view, const Cluster& cluster) {
  const ObjectRef ref = execution_namespace_ref(cluster.name);
  const auto execution_ns = view.get(k_control_plane, ref, ReadMode::watch);
  if (execution_ns.is_unknown()) {
    return Plan::awaiting(execution_ns.unknown());
  }
  if (execution_ns.is_present() && execution_ns->is_terminating()) {
    return Plan::waiting(
        {.cluster = cluster.name,
         .object = describe(ref),
         .cause = "it belonged to an earlier cluster of this name, and is still being deleted",
         .next = hints::kubectl(k_control_plane.cluster, {"get", "works", "-n", ref.name})});
  }
  // The finalizer is added first. Otherwise a Cluster that is deleted right now would leave its
  // execution namespace behind.
  if (execution_ns.is_present() || !cluster.object.has_finalizer(k_cluster_finalizer)) {
    return {};
  }
  // A detach may just have deleted the namespace, while the informer still shows the Cluster as it
  // was before. A server-side dry run of an empty patch checks that the cached Cluster is current.
  if (const auto last =
          view.last_write_result(k_control_plane, cluster.object.ref(kinds::k_cluster));
      !last || !last->result) {
    return Plan::of(
        steps::server_dry_run(steps::patch(k_control_plane, kinds::k_cluster, cluster.object,
                                           Json::object(), "it has no execution namespace")));
  }
  return Plan::of(steps::create(k_control_plane, kinds::k_namespace,
                                system_object("", ref.name).json(),
                                "it holds the cluster's Works"));
}

/// Describes a terminating Work that blocks the Cluster's deletion, and what to do about it.
Error blocking_work_error(const Cluster& cluster, const Object& work) {
  const std::string finalizers = kubeio::join(work.meta().finalizers, ", ");
  Error wait{.cluster = cluster.name, .object = describe(work.ref(kinds::k_work))};
  if (work.has_finalizer(k_work_finalizer)) {
    wait.cause = fmt::format("its objects have not yet been deleted from the member (finalizer {})",
                             finalizers);
    wait.next = cluster.mode == SyncMode::pull ? "check that the member's agent is running"
                                               : "check that the member accepts the deletion";
  } else {
    wait.cause = "it is held by the finalizer " + finalizers;
    wait.next = "check the controller that owns the finalizer, or remove the finalizer with: " +
                hints::kubectl(k_control_plane.cluster, "edit", work.ref(kinds::k_work));
  }
  return wait;
}

/// Deletes the Works directly, which is faster. Kubernetes' namespace controller would delete them
/// only after 5 s, and would need a second pass 5 s later to see that they are gone.
Plan remove_works(View& view, const Cluster& cluster, const Objects& works) {
  // A pull member that is not Ready has no agent to remove the Works' finalizers, so they are
  // removed here. The exception is a detach with --keep-workloads, which still needs the Works to
  // remove Karmada's labels and annotations from the member objects.
  const bool no_agent = cluster.mode == SyncMode::pull && !cluster.is_ready() &&
                        cluster.object.annotation(k_keep_annotation) != "true";
  Plan plan;
  for (const Object& work : works) {
    const std::string name = describe(work.ref(kinds::k_work));
    if (!work.is_terminating()) {
      const std::string reason = "its cluster is leaving";
      plan.events.push_back(event_step(kinds::k_cluster, cluster.object,
                                       {"WorkDeleted", fmt::format("Deleted {}: {}", name, reason)},
                                       view.now()));
      plan.steps.push_back(removal::delete_work(removal::judge_works_of(cluster), work));
    } else if (no_agent && work.has_finalizer(k_work_finalizer)) {
      const std::string reason =
          "the cluster is being removed and is not Ready, so no agent deletes the Work's objects; "
          "they may remain on the member";
      plan.merge(force_remove_finalizer(view, work, kinds::k_cluster, cluster.object, reason));
    } else {
      plan.await({blocking_work_error(cluster, work)});
    }
  }
  return plan;
}

Plan await_bindings(View& view, const Cluster& cluster) {
  Plan plan;
  for (const ResourceType& type : {kinds::k_binding, kinds::k_cluster_binding}) {
    const auto bindings = view.lookup(k_control_plane, {type}, k_bindings_by_cluster, cluster.name);
    if (bindings.is_unknown()) {
      plan.await(bindings.unknown());
      continue;
    }
    for (const Object& binding : *bindings) {
      if (read_binding(binding).is_target(cluster.name)) {
        plan.await({{.cluster = cluster.name,
                     .object = describe(binding.ref(type)),
                     .cause = "it still names the cluster in spec.clusters",
                     .next = "check that a scheduler is running"}});
      }
    }
  }
  return plan;
}

}  // namespace

Plan reconcile_cluster(View& view, const Cluster& cluster, const Settings& settings) {
  Plan plan = ensure_execution_namespace(view, cluster);
  Json json = cluster.object.json();
  std::vector<std::string> reasons;
  if (!cluster.object.has_finalizer(k_cluster_finalizer)) {
    set_finalizer(json, k_cluster_finalizer, true);
    reasons.emplace_back("it needs a finalizer so that its Works are deleted first");
  }
  if (const auto taints = changed_taints(view, plan, cluster, settings)) {
    json["spec"]["taints"] = write_taints(*taints);
    reasons.emplace_back("its taints must match its conditions");
  }
  return plan.merge(
      patch_if_changed(kinds::k_cluster, cluster.object, json, kubeio::join(reasons, ", and ")));
}

Plan reconcile_cluster_deletion(View& view, const Cluster& cluster) {
  const ObjectRef ref = execution_namespace_ref(cluster.name);
  const auto execution_ns = view.get(k_control_plane, ref, ReadMode::watch);
  const auto works =
      view.list(k_control_plane, {.type = kinds::k_work, .ns = ref.name}, ReadMode::watch);
  Plan bindings = await_bindings(view, cluster);
  if (const Unknown* unknown = first_unknown(execution_ns, works)) {
    return Plan::awaiting(*unknown);
  }

  Plan plan = remove_works(view, cluster, *works);
  // The agent's Role is in the execution namespace. Keep the namespace while the agent needs that
  // Role to remove the finalizers of its Works.
  const bool agent_is_busy = cluster.mode == SyncMode::pull && cluster.is_ready() &&
                             std::any_of(works->begin(), works->end(), [](const Object& work) {
                               return work.has_finalizer(k_work_finalizer);
                             });
  if (execution_ns.is_present() && !execution_ns->is_terminating() && !agent_is_busy) {
    plan.steps.push_back(steps::remove(k_control_plane, kinds::k_namespace, *execution_ns,
                                       "its cluster is leaving"));
  } else if (execution_ns.is_present() && works->empty()) {
    plan.await({{.cluster = cluster.name,
                 .object = describe(ref),
                 .cause = "Kubernetes has not finished deleting it",
                 .next = hints::kubectl(k_control_plane.cluster, "describe", ref)}});
  }
  plan.merge(std::move(bindings));
  if (plan.is_settled() && cluster.object.has_finalizer(k_cluster_finalizer)) {
    plan.steps.push_back(steps::remove_finalizers(
        k_control_plane, kinds::k_cluster, cluster.object, {k_cluster_finalizer},
        "its Works and its execution namespace have been deleted"));
  }
  return plan;
}

}  // namespace core
