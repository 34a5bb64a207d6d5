#include "core/controllers/manager/controllers.hpp"

#include "core/api/kinds.hpp"
#include "core/api/names.hpp"
#include "core/controllers/binding/binding_controller.hpp"
#include "core/controllers/binding/namespace_and_auth_works.hpp"
#include "core/controllers/cluster/cluster_controller.hpp"
#include "core/controllers/cluster/csr_approver.hpp"
#include "core/controllers/cluster/status_controller.hpp"
#include "core/controllers/detector/policy_controller.hpp"
#include "core/controllers/execution/execution_controller.hpp"
#include "core/controllers/placement/rebalancer.hpp"
#include "core/controllers/placement/schedule_controller.hpp"
#include "core/helper/member_client.hpp"

namespace core {
namespace {

Controller for_clusters(std::string name, std::function<Plan(View&, const Cluster&)> reconcile) {
  return {.name = std::move(name),
          .endpoint = k_control_plane,
          .query = {kinds::k_cluster},
          .reconcile = [reconcile = std::move(reconcile)](View& view, const ObjectRef& ref) {
            const auto seen = view.get(k_control_plane, ref, ReadMode::watch_all);
            if (seen.is_unknown()) {
              return Plan::awaiting(seen.unknown());
            }
            return seen.is_present() ? reconcile(view, read_cluster(*seen)) : Plan();
          }};
}

}  // namespace

std::vector<Controller> cluster_controllers(const Settings& settings) {
  return {for_clusters("cluster",
                       [settings](View& view, const Cluster& cluster) {
                         return cluster.object.is_terminating()
                                    ? reconcile_cluster_deletion(view, cluster)
                                    : reconcile_cluster(view, cluster, settings);
                       }),
          for_clusters("cluster status",
                       [settings](View& view, const Cluster& cluster) {
                         return cluster.mode == SyncMode::pull
                                    ? reconcile_agent_lease(view, cluster, settings)
                                    : reconcile_cluster_status(
                                          view, cluster, stored_endpoint(view, cluster), settings);
                       }),
          {.name = "approval",
           .endpoint = k_control_plane,
           .query = {kinds::k_csr},
           .reconcile = reconcile_csr}};
}

std::vector<Controller> scheduling_controllers(const Settings& settings) {
  const auto place = [settings](View& view, const ObjectRef& ref) {
    return reconcile_binding(view, ref, settings);
  };
  return {
      {"policies", k_control_plane, {.type = kinds::k_policy}, reconcile_policy},
      {"cluster policies", k_control_plane, {.type = kinds::k_cluster_policy}, reconcile_policy},
      {"placement", k_control_plane, {.type = kinds::k_binding}, place},
      {"cluster placement", k_control_plane, {.type = kinds::k_cluster_binding}, place},
      rebalancer_controller()};
}

std::vector<Controller> work_controllers(const Settings& settings) {
  const auto binding_works = [guards = settings.guards](View& view, const ObjectRef& ref) {
    return reconcile_binding_works(view, ref, guards);
  };
  // One controller both deletes orphan Works and applies Works. Works are the most numerous
  // objects, so a second task for each Work would be expensive.
  const auto execution = [guards = settings.guards](View& view, const ObjectRef& ref) {
    Plan plan = reconcile_orphan_work(view, ref, guards);
    // Skip an orphan Work that is about to be deleted. If an earlier attempt to delete it has had a
    // response, that was a rejection, so the Work is still applied.
    if (plan.steps.empty() || view.last_write_result(k_control_plane, ref)) {
      plan.merge(reconcile_work(view, ref, std::nullopt, guards));
    }
    return plan;
  };
  return {{"binding works", k_control_plane, {kinds::k_binding}, binding_works},
          {"cluster binding works", k_control_plane, {kinds::k_cluster_binding}, binding_works},
          {"namespace works", k_control_plane, {kinds::k_namespace}, reconcile_namespace_works},
          {"impersonator works", k_control_plane, {kinds::k_cluster}, reconcile_impersonator_works},
          {"execution", k_control_plane, {kinds::k_work}, execution}};
}

std::vector<Controller> agent_work_controllers(const std::string& cluster, const Endpoint& member,
                                               const Settings& settings) {
  const auto execution = [member, guards = settings.guards](View& view, const ObjectRef& ref) {
    return reconcile_work(view, ref, member, guards);
  };
  return {{"execution on " + cluster,
           k_control_plane,
           {kinds::k_work, execution_namespace(cluster)},
           execution}};
}

}  // namespace core
