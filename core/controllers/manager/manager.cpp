#include "core/controllers/manager/manager.hpp"

#include "core/controllers/manager/controllers.hpp"

namespace core {

std::shared_ptr<LeaderElector> start_with_leader_election(Driver& driver, kubeio::Loop& loop,
                                                          std::vector<std::string> leases,
                                                          const ElectionOptions& options,
                                                          std::vector<Controller> controllers) {
  auto election = std::make_shared<LeaderElector>(std::move(leases), options);
  driver.set_leader_check([election, &loop] { return election->is_leader_at(loop.now()); });
  driver.start("election", [election, controllers = std::move(controllers)](View& view) {
    Plan plan = election->reconcile(view);
    if (election->is_leader_at(view.now())) {
      plan.controllers = controllers;
    }
    return plan;
  });
  return election;
}

std::shared_ptr<LeaderElector> start_controller_manager(Driver& driver, kubeio::Loop& loop,
                                                        const Settings& settings,
                                                        const ElectionOptions& options) {
  auto controllers = cluster_controllers(settings);
  for (const auto& more : {scheduling_controllers(settings), work_controllers(settings)}) {
    controllers.insert(controllers.end(), more.begin(), more.end());
  }
  ElectionOptions election_options = options;
  election_options.detects_karmada = true;
  return start_with_leader_election(driver, loop, {k_manager_lease, k_scheduler_lease},
                                    election_options, std::move(controllers));
}

}  // namespace core
