#include "commands/util/completers.hpp"
#include "commands/util/detach_selection.hpp"
#include "commands/util/member_selection.hpp"
#include "commands/util/options.hpp"
#include "commands/util/parallel.hpp"

namespace commands {
namespace {

/// Without `--cluster-context` and without a context of the member's name, the current context is
/// safe to use, because the cluster's ID is verified before any write.
Result<kubeio::KubeContext> load_only_member(const Context& context, const std::string& name) {
  auto member = context.args.text("cluster-context").empty() ? load_member_by_name(context, name)
                                                             : load_member(context, name);
  if (!member) {
    member.error().cluster = name;
  }
  return member;
}

Result<Report> run_unjoin(Context& context) {
  const DetachCommand command{"unjoin", core::SyncMode::push, "kubeconfig", load_only_member};
  return check_detach_selection(context.args, command).and_then([&] {
    return detach_selected(context, command);
  });
}

}  // namespace

Command unjoin_command() {
  return {
      .name = "unjoin",
      .arguments = "[NAME...]",
      .max_arguments = k_any_number,
      .summary = "Detach push members",
      .description = std::string(k_detach_help) +
                     "\n\n"
                     "Without --cluster-kubeconfig, the member is reached with the credentials "
                     "that the control plane stores. For a pull member, use `unregister` instead.",
      .examples = {{"See what it would delete", "unjoin edge-1 --dry-run"},
                   {"Detach a member",
                    "unjoin edge-1 --kubeconfig karmada.yaml --cluster-kubeconfig edge-1.yaml"},
                   {"Detach every member that has a label", "unjoin -l tier=edge"},
                   {"Leave its workloads running", "unjoin edge-1 --keep-workloads"},
                   {"Delete its volumes too", "unjoin edge-1 --delete-volumes"},
                   {"Detach a member that no longer exists", "unjoin edge-1 --force"}},
      .flags = detach_flags(
          {selector_flag("Detach"), parallel_flag(),
           cluster_kubeconfig_flag("The member's kubeconfig"),
           cluster_context_flag("the context named NAME, or else the current context")}),
      .complete = member_names(core::SyncMode::push),
      .run = run_unjoin};
}

}  // namespace commands
