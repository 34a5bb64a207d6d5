#include "core/controllers/manager/scheduling_controllers.hpp"

#include "core/api/kinds.hpp"
#include "core/controllers/detector/policy_controller.hpp"
#include "core/controllers/placement/rebalancer.hpp"
#include "core/controllers/placement/schedule_controller.hpp"

namespace core {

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

}  // namespace core
