#include "core/controllers/manager/work_controllers.hpp"

#include "core/api/kinds.hpp"
#include "core/api/names.hpp"
#include "core/controllers/binding/binding_controller.hpp"
#include "core/controllers/binding/namespace_and_auth_works.hpp"
#include "core/controllers/execution/execution_controller.hpp"

namespace core {

std::vector<Controller> execution_controllers(const Settings& settings) {
  const auto binding_works = [guards = settings.guards](View& view, const ObjectRef& ref) {
    return decide_binding_works(view, ref, guards);
  };
  // One controller both deletes orphan Works and applies Works. Works are the most numerous
  // objects, so a second task for each Work would be expensive.
  const auto execution = [guards = settings.guards](View& view, const ObjectRef& ref) {
    Plan plan = decide_stray_work(view, ref, guards);
    // Skip an orphan Work that is about to be deleted. If an earlier attempt to delete it has had a
    // response, that was a rejection, so the Work is still applied.
    if (plan.steps.empty() || view.answer(k_hub, ref)) {
      plan.merge(decide_execution(view, ref, std::nullopt, guards));
    }
    return plan;
  };
  return {{"binding works", k_hub, {kinds::k_binding}, binding_works},
          {"cluster binding works", k_hub, {kinds::k_cluster_binding}, binding_works},
          {"namespace works", k_hub, {kinds::k_namespace}, decide_namespace_works},
          {"impersonator works", k_hub, {kinds::k_cluster}, decide_impersonator_works},
          {"execution", k_hub, {kinds::k_work}, execution}};
}

std::vector<Controller> agent_execution_controllers(const std::string& cluster, const Site& member,
                                                    const Settings& settings) {
  const auto execution = [member, guards = settings.guards](View& view, const ObjectRef& ref) {
    return decide_execution(view, ref, member, guards);
  };
  return {
      {"execution on " + cluster, k_hub, {kinds::k_work, execution_namespace(cluster)}, execution}};
}

}  // namespace core
