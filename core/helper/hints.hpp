#pragma once

#include <string>

#include "core/api/aliases.hpp"
#include "core/api/binding.hpp"
#include "core/api/cluster.hpp"

// Builds the commands that musterctl suggests after `next:` and `mend:`. Use `+` to join a `Hint`
// to text. A `cluster` parameter is a member's name or the control plane's, as in
// `Endpoint::cluster`.
namespace core::hints {

/// A command's arguments, without shell quoting.
using Words = kubeio::PrintedCommand::Words;

[[nodiscard]] Hint kubectl(const std::string& cluster, Words arguments);
/// Builds `kubectl VERB KIND NAME -n NAMESPACE MORE...`. The verb may be two words, such as
/// "rollout restart".
[[nodiscard]] Hint kubectl(const std::string& cluster, const std::string& verb,
                           const ObjectRef& ref, const Words& more = {});

/// Builds a musterctl command that needs only the control plane, such as `{"drain", name}`.
[[nodiscard]] Hint musterctl(Words arguments);
/// Builds `musterctl COMMAND MEMBER MORE...` with the kubeconfigs of the member and the control
/// plane. Use it for `join`, `unjoin`, `doctor` and `rotate`.
[[nodiscard]] Hint with_member(const std::string& command, const std::string& member,
                               const Words& more = {});
/// Like `with_member`, for when the member's kubeconfig that the user passed does not work. The
/// command always has a placeholder for that kubeconfig.
[[nodiscard]] Hint with_other_kubeconfig(const std::string& command, const std::string& member,
                                         const Words& more = {});
/// Builds `musterctl join NAME` for a member that has no name yet. `member` is the name under which
/// the user's kubeconfig flags for that member were remembered.
[[nodiscard]] Hint join_as(const std::string& member, const std::string& name);
/// Builds `unjoin` for a push member or `unregister` for a pull member, with both kubeconfigs.
[[nodiscard]] Hint detach(const std::string& member, SyncMode mode, const Words& more = {});
/// Like `detach`, with only the control plane's kubeconfig, for a member that is unreachable.
[[nodiscard]] Hint detach_without_member(const std::string& member, SyncMode mode,
                                         const Words& more = {});
/// Like `detach`, for a member that is also attached as the Cluster `name`. If `member` is empty,
/// the command has a placeholder for the member's kubeconfig.
[[nodiscard]] Hint detach_as(const std::string& member, const std::string& name, SyncMode mode,
                             const Words& more = {});
/// Builds `musterctl reset`, which needs only the member's kubeconfig.
[[nodiscard]] Hint reset(const std::string& member, const Words& more = {});
[[nodiscard]] Hint reset_as(const std::string& member, const std::string& name,
                            const Words& more = {});
[[nodiscard]] Hint why(const TemplateRef& resource);
/// Builds the `musterctl token create` that prints a register command.
[[nodiscard]] Hint create_token();
[[nodiscard]] Hint approve_csr(const std::string& name);

}  // namespace core::hints
