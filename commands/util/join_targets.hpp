#pragma once

#include <optional>
#include <string>
#include <vector>

#include "commands/util/command.hpp"
#include "core/operations/attach/invite.hpp"

// Works out which clusters `join` attaches: the one that is named, those in a fleet file, or one
// for each context of a kubeconfig.
namespace commands {

/// A cluster that `join` was asked to attach.
struct JoinTarget {
  core::ClusterRegisterOptions cluster_options;
  kubeio::Connection connection;
  std::vector<Error> errors;  ///< Empty unless the cluster's options or kubeconfig are invalid.
  /// Set for a pull member, with the same `cluster_options`. Only its `core::AgentRequest` applies
  /// unless the member is invited.
  std::optional<core::InviteRequest> pull;
  std::string folder;  ///< Where a pull member is invited to. Empty if its agent is deployed.
};

/// For `join NAME`.
[[nodiscard]] JoinTarget named_join_target(const Context& context);
/// For `join -f`. If the file cannot be read or parsed, returns a single element with the errors.
[[nodiscard]] std::vector<JoinTarget> join_targets_in_file(const Context& context);
/// For `join --all-contexts`.
[[nodiscard]] Result<std::vector<JoinTarget>> join_targets_in_kubeconfig(const Context& context);

/// Converts a context's name to a valid cluster name. Returns an empty string if the name has
/// non-ASCII characters, or if the result would be empty or too long.
[[nodiscard]] std::string cluster_name_for(const std::string& context_name);

}  // namespace commands
