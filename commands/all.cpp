#include "commands/util/command.hpp"

namespace commands {

// Each function is defined in the file that is named after its command, or its command's group.
Command join_command();
Command unjoin_command();
Command register_command();
Command invite_command();
Command unregister_command();
Command reset_command();
Command token_create_command();
Command token_list_command();
Command token_delete_command();
Command get_command();
Command kubeconfig_command();
Command doctor_command();
Command why_command();
Command interpret_command();
Command promote_command();
Command simulate_outage_command();
Command rescue_command();
Command guard_command();
Command cordon_command();
Command uncordon_command();
Command taint_command();
Command drain_command();
Command rotate_command();
Command upgrade_command();
Command reconcile_command();
Command agent_command();
Command install_apis_command();
Command sandbox_up_command();
Command sandbox_down_command();
Command sandbox_status_command();
Command sandbox_stop_command();
Command sandbox_start_command();
Command sandbox_kubelet_command();
Command completion_command();
Command version_command();

std::vector<Command> all_commands() {
  // clang-format off
  return {
      join_command(),
      unjoin_command(),
      register_command(),
      invite_command(),
      unregister_command(),
      reset_command(),
      token_create_command(),
      token_list_command(),
      token_delete_command(),
      get_command(),
      kubeconfig_command(),
      doctor_command(),
      why_command(),
      interpret_command(),
      promote_command(),
      simulate_outage_command(),
      rescue_command(),
      guard_command(),
      cordon_command(),
      uncordon_command(),
      taint_command(),
      drain_command(),
      rotate_command(),
      upgrade_command(),
      reconcile_command(),
      agent_command(),
      install_apis_command(),
      sandbox_up_command(),
      sandbox_down_command(),
      sandbox_status_command(),
      sandbox_stop_command(),
      sandbox_start_command(),
      sandbox_kubelet_command(),
      completion_command(),
      version_command(),
  };
  // clang-format on
}

}  // namespace commands
