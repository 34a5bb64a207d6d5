#include "core/controllers/manager/manager.hpp"

#include "core/controllers/manager/cluster_controllers.hpp"
#include "core/controllers/manager/scheduling_controllers.hpp"
#include "core/controllers/manager/work_controllers.hpp"

namespace core {

std::shared_ptr<Election> start_elected(Driver& driver, kubeio::Loop& loop,
                                        std::vector<std::string> leases,
                                        const ElectionOptions& options,
                                        std::vector<Controller> controllers) {
  auto election = std::make_shared<Election>(std::move(leases), options);
  driver.set_gate([election, &loop] { return election->leads_at(loop.now()); });
  driver.start("election", [election, controllers = std::move(controllers)](View& view) {
    Plan plan = election->decide(view);
    if (election->leads_at(view.now())) {
      plan.controllers = controllers;
    }
    return plan;
  });
  return election;
}

std::shared_ptr<Election> start_core(Driver& driver, kubeio::Loop& loop, const Settings& settings,
                                     const ElectionOptions& options) {
  auto controllers = lifecycle_controllers(settings);
  for (const auto& more : {placement_controllers(settings), execution_controllers(settings)}) {
    controllers.insert(controllers.end(), more.begin(), more.end());
  }
  ElectionOptions among_karmada = options;
  among_karmada.looks_for_karmada = true;
  return start_elected(driver, loop, {k_manager_lease, k_scheduler_lease}, among_karmada,
                       std::move(controllers));
}

}  // namespace core
