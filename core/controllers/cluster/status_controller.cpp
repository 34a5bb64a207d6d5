#include "core/controllers/cluster/status_controller.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "core/api/kinds.hpp"
#include "core/api/names.hpp"
#include "core/controllers/cluster/api_enablements.hpp"
#include "core/controllers/cluster/health.hpp"
#include "core/controllers/cluster/resource_summary.hpp"
#include "core/engine/plan/steps.hpp"
#include "core/helper/member_client.hpp"
#include "core/helper/object_edit.hpp"

namespace core {
namespace {

/// What is read from a member for the Cluster's status, besides the member's health.
struct MemberDetails {
  Observed<Probe> version = Absent();
  Observed<const kubeio::Discovery*> discovery = Absent();
  Observed<Objects> nodes = Absent();
  Observed<Objects> pods = Absent();

  [[nodiscard]] bool is_pending() const {
    return version.is_pending() || discovery.is_pending() || nodes.is_pending() ||
           pods.is_pending();
  }
};

MemberDetails read_member_details(View& view, const Endpoint& member, const Settings& settings) {
  MemberDetails details{view.probe(member, "/version", settings.status_update_frequency),
                        view.discovery(member, settings.status_update_frequency)};
  if (settings.resource_summaries) {
    details.nodes = view.list(member, {kinds::k_node}, ReadMode::sampled);
    details.pods = view.list(member, {kinds::k_pod}, ReadMode::sampled);
  }
  return details;
}

void update_version(const Observed<Probe>& probe, Json& status) {
  if (!probe.is_present() || !probe->body) {
    return;
  }
  if (const auto version = kubeio::parse_json(*probe->body);
      version && kubeio::has(*version, "gitVersion")) {
    status.set("kubernetesVersion", text_at(*version, "gitVersion"));
  }
}

void update_summaries(View& view, const Cluster& cluster, const MemberDetails& details,
                      const Settings& settings, Json& status) {
  if (!details.nodes.is_present() || !details.pods.is_present()) {
    return;
  }
  // Limit how often the summaries change. Each status write triggers another reconcile, and by then
  // the pods of a busy member have changed again, so the writes would never stop.
  const Json& last = at(status, "resourceSummary");
  const Duration age = view.now() - view.since(cluster.name + " sums to " + kubeio::to_text(last));
  if (last.is_null() || age >= settings.status_update_frequency / 2) {
    status["resourceSummary"] = summarise_resources(cluster, *details.nodes, *details.pods);
    status["nodeSummary"] = summarise_nodes(*details.nodes);
  }
}

/// If the Cluster's `spec.id` is not the UID of the member's `kube-system` namespace, stores that
/// UID in an annotation. A different cluster at the same API endpoint can then be detected.
Plan record_member_uid(View& view, const Cluster& cluster, const Endpoint& member) {
  const auto id = cluster_id(view, member);
  if (!id.is_present() || !cluster.has_custom_id(*id)) {
    return {};
  }
  return Plan::of(steps::annotate(k_control_plane, kinds::k_cluster, cluster.object,
                                  k_member_uid_annotation, *id,
                                  "its spec.id does not identify the member"));
}

}  // namespace

Plan reconcile_cluster_status(View& view, const Cluster& cluster, const Observed<Endpoint>& member,
                              const Settings& settings) {
  const auto health = observe_health(view, cluster, member, settings);
  // Read the APIs, nodes and pods in parallel with the first health probes, so that a new member
  // becomes Ready after one round trip.
  const bool worth_asking = member.is_present() && (!health.is_present() || health->responds);
  const MemberDetails details =
      worth_asking ? read_member_details(view, *member, settings) : MemberDetails();
  if (!health.is_present()) {
    return Plan::awaiting(health.unknown());
  }
  const Duration threshold = health_threshold(cluster, *health, settings);
  const Time due =
      view.since(cluster.name + (health->healthy ? " is healthy" : " is unhealthy")) + threshold;
  if (!cluster.object.has_finalizer(k_cluster_finalizer) && !cluster.object.is_terminating()) {
    return Plan::waiting({.cluster = cluster.name,
                          .cause = "its Cluster has no finalizer yet",
                          .next = "check that the control plane's controllers are running"});
  }
  // The scheduler places workloads by a Ready cluster's APIs and summaries, so they must be in the
  // same write as `Ready=True`.
  if (health->healthy && !cluster.is_ready() && details.is_pending()) {
    return Plan::waiting(
        {.cluster = cluster.name, .cause = "its APIs, nodes and pods have not been read yet"});
  }

  if (health->healthy && cluster.mode == SyncMode::push) {
    if (Plan record = record_member_uid(view, cluster, *member); !record.is_settled()) {
      return record;
    }
  }

  Plan plan;
  Json status = at(cluster.object.json(), "status");
  std::string reason = "the member's APIs, version or resources have changed";
  if (view.now() < due) {
    plan.requeue_by(due);
    plan.await({{.cluster = cluster.name,
                 .cause = fmt::format("{}; the Ready condition changes once that has lasted {}",
                                      health->message, kubeio::format_duration(threshold))}});
  } else {
    set_condition(status, {"Ready", health->healthy ? "True" : "False", health->reason,
                           health->message, view.server_time(k_control_plane)});
    if (!cluster.ready || cluster.ready->message != health->message) {
      reason = health->message;
    }
  }
  if (health->responds && !details.discovery.is_pending()) {
    update_apis(view, plan, *member, *health, details.discovery, settings, status);
  }
  if (health->healthy) {
    update_version(details.version, status);
    update_summaries(view, cluster, details, settings, status);
  }
  // An agent's RBAC rules allow it to update the status, but not to patch it.
  return plan.merge(update_status_if_changed(kinds::k_cluster, cluster.object, status, reason));
}

Plan reconcile_agent_lease(View& view, const Cluster& cluster, const Settings& settings) {
  const auto lease = view.get(k_control_plane, {kinds::k_lease, k_cluster_namespace, cluster.name},
                              ReadMode::watch);
  if (lease.is_unknown()) {
    return Plan::awaiting(lease.unknown());
  }
  if (cluster.ready && cluster.ready->status == "Unknown") {
    return {};
  }
  // Measure with this process's clock, from when it saw the last renewal. The agent's clock plays
  // no part, and time during which the Lease could not be read does not count.
  const Time last_heartbeat =
      view.since(fmt::format("{} renewed at {}, Ready {}", cluster.object.uid(),
                             lease.is_present() ? lease->text("spec.renewTime") : "",
                             cluster.ready ? cluster.ready->status : ""));
  const Duration grace =
      cluster.ready ? settings.monitor_grace_period : settings.startup_grace_period;
  if (view.now() < last_heartbeat + grace) {
    // Reconciling at every monitor period is how this process notices that it has itself lost its
    // connection to the control plane.
    return {.requeue_at = std::min(last_heartbeat + grace, view.now() + settings.monitor_period)};
  }
  const std::string message =
      cluster.ready ? "the agent has stopped renewing its Lease" : "the agent has never reported";
  Json status = at(cluster.object.json(), "status");
  set_condition(status, {"Ready", "Unknown",
                         cluster.ready ? "ClusterStatusUnknown" : "ClusterStatusNeverUpdated",
                         message, view.server_time(k_control_plane)});
  return update_status_if_changed(kinds::k_cluster, cluster.object, status, message);
}

}  // namespace core
