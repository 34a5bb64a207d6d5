#pragma once

#include <string>

#include "commands/util/command.hpp"
#include "kubeio/kubeconfig/kubeconfig.hpp"

// Flags, usage errors and kubeconfig loading that several commands share.
namespace commands {

[[nodiscard]] Error usage_error(std::string cause, Hint next = {});
[[nodiscard]] tl::unexpected<Error> fail_usage(std::string cause, Hint next = {});

[[nodiscard]] Flag karmada_context_flag();
[[nodiscard]] Flag dry_run_flag();

/// Makes the commands that messages suggest repeat the user's kubeconfig and context flags for the
/// control plane, even if that kubeconfig is never loaded.
void set_control_plane_for_hints(const Context& context);
/// Makes the commands that messages suggest reach `member` through the kubeconfig context that was
/// loaded for that member.
void set_member_for_hints(const Context& context, const std::string& member,
                          const kubeio::KubeContext& loaded);

/// Loads the kubeconfig context that `file_flag` and `context_flag` name, and registers it for
/// suggested commands. An error names the cluster and the flag to check.
[[nodiscard]] Result<kubeio::KubeContext> load_context(const Context& context,
                                                       const std::string& cluster,
                                                       const std::string& file_flag,
                                                       const std::string& context_flag);

/// Loads the control plane's context from `file_flag` and `--karmada-context`.
[[nodiscard]] Result<kubeio::KubeContext> load_control_plane(
    const Context& context, const std::string& file_flag = "kubeconfig");
/// Like `load_control_plane`, and also connects `context.driver()` to that control plane.
[[nodiscard]] Result<kubeio::KubeContext> connect_control_plane(
    Context& context, const std::string& file_flag = "kubeconfig");

}  // namespace commands
