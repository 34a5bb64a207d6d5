#pragma once

#include <string>

#include "core/api/aliases.hpp"
#include "core/api/binding.hpp"
#include "core/api/cluster.hpp"

// The commands that `next:` and `mend:` print. Join them to prose with `+`. A `cluster` is a
// member's name or `k_hub.cluster`, as in a Site.
namespace core::hints {

/// Not quoted.
using Words = kubeio::PrintedCommand::Words;

[[nodiscard]] Hint kubectl(const std::string& cluster, Words arguments);
/// `kubectl VERB KIND NAME -n NAMESPACE MORE...`. The verb may be two words: "rollout restart".
[[nodiscard]] Hint kubectl(const std::string& cluster, const std::string& verb,
                           const ObjectRef& ref, const Words& more = {});

/// One of our commands that acts on the control plane alone: `{"drain", name}`.
[[nodiscard]] Hint musterctl(Words arguments);
/// `COMMAND MEMBER MORE...` with the kubeconfigs of the member and of the control plane, for
/// `join`, `unjoin`, `doctor` and `rotate`.
[[nodiscard]] Hint with_member(const std::string& command, const std::string& member,
                               const Words& more = {});
/// The same, where a kubeconfig that the user gave for the member will not do. It always has the
/// placeholder.
[[nodiscard]] Hint with_other_kubeconfig(const std::string& command, const std::string& member,
                                         const Words& more = {});
/// `join NAME` for a member that has no name yet, and whose kubeconfig is known as `member`'s.
[[nodiscard]] Hint join_as(const std::string& member, const std::string& name);
/// `unjoin` or `unregister`, with both kubeconfigs.
[[nodiscard]] Hint detach(const std::string& member, SyncMode mode, const Words& more = {});
/// The same with the control plane's kubeconfig alone, for a member that cannot be reached.
[[nodiscard]] Hint detach_without_member(const std::string& member, SyncMode mode,
                                         const Words& more = {});
/// `detach` for the member's attachment under another name. With an empty `member` it has the
/// placeholder.
[[nodiscard]] Hint detach_as(const std::string& member, const std::string& name, SyncMode mode,
                             const Words& more = {});
/// It acts on the member alone.
[[nodiscard]] Hint reset(const std::string& member, const Words& more = {});
[[nodiscard]] Hint reset_as(const std::string& member, const std::string& name,
                            const Words& more = {});
[[nodiscard]] Hint why(const TemplateRef& resource);

}  // namespace core::hints
