#include "core/controllers/manager/cluster_controllers.hpp"

#include "core/api/kinds.hpp"
#include "core/controllers/cluster/cluster_controller.hpp"
#include "core/controllers/cluster/csr_approver.hpp"
#include "core/controllers/cluster/status_controller.hpp"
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

}  // namespace core
