#pragma once

#include <map>
#include <set>
#include <string>

#include "commands/util/command.hpp"
#include "kubeio/kubeconfig/kubeconfig.hpp"

// Finds each member's context in `--cluster-kubeconfig`, for a command that acts on several
// members.
namespace commands {

/// Whether the command line names one member, perhaps more than once, and has no selector.
[[nodiscard]] bool has_one_distinct_name(const Arguments& args);

/// Refuses `--cluster-context` unless the command line names exactly one member.
[[nodiscard]] Result<> check_cluster_context_use(const Arguments& args);

/// By the member's name. An error concerns only that member.
using MemberContexts = std::map<std::string, Result<kubeio::KubeContext>>;

/// Loads, for each name, the context from which `join --all-contexts` derives that name, and
/// registers it for suggested commands. A member that has no such context gets no entry, and is
/// named on stderr. None has one without `--cluster-kubeconfig`.
[[nodiscard]] Result<MemberContexts> load_member_contexts(const Context& context,
                                                          const std::set<std::string>& names);

}  // namespace commands
