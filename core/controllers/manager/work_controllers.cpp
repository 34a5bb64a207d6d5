#include "core/controllers/manager/work_controllers.hpp"

#include "core/api/kinds.hpp"
#include "core/api/names.hpp"
#include "core/controllers/binding/binding_controller.hpp"
#include "core/controllers/binding/namespace_and_auth_works.hpp"
#include "core/controllers/execution/execution_controller.hpp"

namespace core {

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
