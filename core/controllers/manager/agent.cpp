#include "core/controllers/manager/agent.hpp"

#include <algorithm>

#include "core/api/kinds.hpp"
#include "core/controllers/cluster/status_controller.hpp"
#include "core/controllers/manager/controllers.hpp"
#include "core/controllers/manager/manager.hpp"
#include "core/engine/plan/steps.hpp"
#include "core/helper/rbac.hpp"

namespace core {
namespace {

/// Renews the cluster's Lease, which tells the control plane that the agent is running.
Plan reconcile_heartbeat(View& view, const Cluster& cluster, const AgentMember& member,
                         const Settings& settings) {
  const ObjectRef ref{kinds::k_lease, k_cluster_namespace, cluster.name};
  // An agent's RBAC rules do not allow it to watch Leases. Polling is not needed either, because
  // the Lease is read again after a write conflict.
  const auto lease = view.get(k_control_plane, ref, ReadMode::once);
  if (lease.is_unknown()) {
    return Plan::awaiting(lease.unknown());
  }
  const Time now = view.server_time(k_control_plane);
  const auto interval = std::chrono::duration_cast<Duration>(settings.cluster_lease_duration *
                                                             settings.cluster_lease_renew_fraction);
  if (lease.is_present()) {
    // Count from `renewTime`, or from when this process first saw that value if that is earlier. It
    // is earlier when the previous agent's clock was ahead of the API server's.
    const std::string renewed = lease->text("spec.renewTime");
    const Time due =
        interval + std::min(view.since("renewed at " + renewed),
                            view.now() - (now - kubeio::parse_time(renewed).value_or(Time())));
    if (view.now() < due) {
      return {.requeue_at = due};
    }
  }
  Json body = lease.is_present() ? lease->json()
                                 : Json{{"metadata", {{"namespace", ref.ns}, {"name", ref.name}}}};
  body["metadata"]["ownerReferences"] = owned_by(kinds::k_cluster, cluster.object);
  // `acquireTime` is the time since which the Lease has been renewed without a gap.
  const Object last(body);
  const bool has_gap =
      last.text("spec.acquireTime").empty() ||
      now > kubeio::parse_time(last.text("spec.renewTime")).value_or(Time()) + interval * 3 / 2;
  body["spec"] = {
      {"acquireTime", has_gap ? kubeio::format_micro_time(now) : last.text("spec.acquireTime")},
      {"holderIdentity", cluster.name},
      {"leaseDurationSeconds",
       std::chrono::ceil<std::chrono::seconds>(settings.cluster_lease_duration).count()},
      {"renewTime", kubeio::format_micro_time(now)}};
  if (member.report) {
    write_agent_report(body, member.report());
  }
  const char* reason = "the agent is alive";
  return Plan::of(lease.is_present()
                      ? steps::update(k_control_plane, kinds::k_lease, *lease, body, reason)
                      : steps::create(k_control_plane, kinds::k_lease, body, reason));
}

/// A controller that calls `reconcile` for the agent's own Cluster only, even while that Cluster is
/// terminating. If the Cluster stopped being Ready, its Works would lose their finalizers while
/// their objects are still on the member.
Controller for_own_cluster(std::string name, const AgentMember& member,
                           std::function<Plan(View&, const Cluster&)> reconcile) {
  return {.name = std::move(name),
          .endpoint = k_control_plane,
          .query = {.type = kinds::k_cluster, .name = member.name},
          .reconcile = [id = member.id, reconcile = std::move(reconcile)](View& view,
                                                                          const ObjectRef& ref) {
            const auto seen = view.get(k_control_plane, ref, ReadMode::watch);
            if (seen.is_unknown()) {
              return Plan::awaiting(seen.unknown());
            }
            if (seen.is_absent()) {
              return Plan();
            }
            const Cluster cluster = read_cluster(*seen);
            if (cluster.mode != SyncMode::pull || cluster.is_other_than(id)) {
              return Plan::waiting(
                  {.cluster = cluster.name,
                   .cause = "the Cluster of this name is now a push member, or has the ID of "
                            "another cluster, so this agent no longer reports its status",
                   .next = "stop this agent"});
            }
            return reconcile(view, cluster);
          }};
}

}  // namespace

std::shared_ptr<LeaderElector> start_agent(Driver& driver, kubeio::Loop& loop,
                                           const AgentMember& member, const Settings& settings,
                                           const ElectionOptions& options) {
  auto controllers = agent_work_controllers(member.name, member.endpoint, settings);
  controllers.push_back(
      for_own_cluster("heartbeat", member, [member, settings](View& view, const Cluster& cluster) {
        return reconcile_heartbeat(view, cluster, member, settings);
      }));
  controllers.push_back(
      for_own_cluster("cluster status", member,
                      [settings, endpoint = member.endpoint](View& view, const Cluster& cluster) {
                        return reconcile_cluster_status(view, cluster, endpoint, settings);
                      }));
  return start_with_leader_election(driver, loop, {agent_lease_name(member.name)}, options,
                                    std::move(controllers));
}

}  // namespace core
