#include "core/controllers/manager/cluster_controllers.hpp"

#include "core/api/kinds.hpp"
#include "core/controllers/cluster/cluster_controller.hpp"
#include "core/controllers/cluster/csr_approver.hpp"
#include "core/controllers/cluster/status_controller.hpp"
#include "core/helper/member_client.hpp"

namespace core {
namespace {

Controller for_clusters(std::string name, std::function<Plan(View&, const Cluster&)> decide) {
  return {.name = std::move(name),
          .site = k_hub,
          .query = {kinds::k_cluster},
          .decide = [decide = std::move(decide)](View& view, const ObjectRef& ref) {
            const auto seen = view.get(k_hub, ref, Keep::kind);
            if (seen.is_unknown()) {
              return Plan::awaiting(seen.unknown());
            }
            return seen.is_present() ? decide(view, read_cluster(*seen)) : Plan();
          }};
}

}  // namespace

std::vector<Controller> lifecycle_controllers(const Settings& settings) {
  return {for_clusters("cluster",
                       [settings](View& view, const Cluster& cluster) {
                         return cluster.object.is_terminating()
                                    ? decide_cluster_removal(view, cluster)
                                    : decide_cluster_upkeep(view, cluster, settings);
                       }),
          for_clusters("cluster status",
                       [settings](View& view, const Cluster& cluster) {
                         return cluster.mode == SyncMode::pull
                                    ? decide_agent_silence(view, cluster, settings)
                                    : decide_cluster_status(view, cluster,
                                                            stored_site(view, cluster), settings);
                       }),
          {.name = "approval", .site = k_hub, .query = {kinds::k_csr}, .decide = decide_approval}};
}

}  // namespace core
