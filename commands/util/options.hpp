#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "commands/util/command.hpp"
#include "kubeio/kubeconfig/kubeconfig.hpp"

// The flags, checks of flags and kubeconfig loading that several commands share.
namespace commands {

using kubeio::fail_usage;
using kubeio::usage_error;

/// The smallest `expirationSeconds` that Kubernetes accepts in a CSR.
inline constexpr std::int64_t k_min_expiration_seconds = 600;

/// A boolean flag that is false by default.
[[nodiscard]] Flag bool_flag(std::string name, std::string help, char shorthand = '\0');
[[nodiscard]] Flag karmada_context_flag();
[[nodiscard]] Flag dry_run_flag();
[[nodiscard]] Flag wait_flag(std::string default_value, std::string help);
[[nodiscard]] Flag cluster_kubeconfig_flag(std::string help);
/// `default_context` is shown in the flag's help.
[[nodiscard]] Flag cluster_context_flag(const std::string& default_context = "the current context");
[[nodiscard]] Flag cluster_ca_file_flag();
[[nodiscard]] Flag cert_expiration_flag(std::string help);

/// Returns the error of the first result that has failed, if there is one.
template <class... Results>
[[nodiscard]] Result<> all_ok(const Results&... results) {
  for (const Error* error : {(results ? nullptr : &results.error())...}) {
    if (error != nullptr) {
      return fail(*error);
    }
  }
  return {};
}

[[nodiscard]] Result<> check_cluster_name(const std::string& name);
/// Both checks return a usage error for the first duration flag that is below its lower bound or
/// above ten years.
[[nodiscard]] Result<> check_not_negative(const Arguments& args,
                                          const std::vector<std::string>& flags);
[[nodiscard]] Result<> check_positive(const Arguments& args, const std::vector<std::string>& flags);
/// Reads the flag of `cert_expiration_flag`.
[[nodiscard]] Result<std::chrono::seconds> read_cert_expiration(const Arguments& args);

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

/// Loads a member's context from `--cluster-kubeconfig` and `--cluster-context`.
[[nodiscard]] Result<kubeio::KubeContext> load_member(const Context& context,
                                                      const std::string& name);
/// Loads the context in `--cluster-kubeconfig` that has the member's name, as karmadactl does. If
/// there is none, calls `load_member`.
[[nodiscard]] Result<kubeio::KubeContext> load_member_by_name(const Context& context,
                                                              const std::string& name);

/// Loads the control plane's context from `file_flag` and `--karmada-context`.
[[nodiscard]] Result<kubeio::KubeContext> load_control_plane(
    const Context& context, const std::string& file_flag = "kubeconfig");
/// Like `load_control_plane`, and also connects `context.driver()` to that control plane.
[[nodiscard]] Result<kubeio::KubeContext> connect_control_plane(
    Context& context, const std::string& file_flag = "kubeconfig");

}  // namespace commands
