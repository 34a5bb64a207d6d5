#pragma once

#include <string>

#include "commands/util/command.hpp"
#include "kubeio/kubeconfig/kubeconfig.hpp"

// Flags and steps that several commands share.
namespace commands {

[[nodiscard]] Error usage_error(std::string cause, Hint next = {});
[[nodiscard]] tl::unexpected<Error> fail_usage(std::string cause, Hint next = {});

[[nodiscard]] Flag karmada_context_flag();
[[nodiscard]] Flag dry_run_flag();

/// Makes printed commands repeat the control plane's flags, even before its kubeconfig is loaded.
void remember_control_plane_flags(const Context& context);
/// Makes printed commands reach a member through the kubeconfig that was loaded for that member.
void remember_member(const Context& context, const std::string& member,
                     const kubeio::KubeContext& loaded);

/// The kubeconfig context that two flags name, which printed commands then repeat. An error says
/// which flag and cluster it concerns.
[[nodiscard]] Result<kubeio::KubeContext> load_context(const Context& context,
                                                       const std::string& cluster,
                                                       const std::string& file_flag,
                                                       const std::string& context_flag);

/// The control plane, by `--kubeconfig` and `--karmada-context`.
[[nodiscard]] Result<kubeio::KubeContext> load_control_plane(const Context& context);

}  // namespace commands
