#pragma once

#include <string>
#include <vector>

#include "commands/util/command.hpp"
#include "core/operations/get/object_request.hpp"

// Reads and completes what `get` is asked for: kinds, names, clusters and a namespace.
namespace commands {

/// Reads `KIND[,KIND...] [NAME...]` or `KIND/NAME...`.
[[nodiscard]] Result<std::vector<core::RequestedKind>> read_kinds(
    const std::vector<std::string>& words);
/// Whether the word is a name of Karmada's Cluster.
[[nodiscard]] bool means_clusters(const std::string& word);
/// Reads the flags that say where to look. `default_namespace` is the kubeconfig's.
[[nodiscard]] Result<core::ObjectRequest> read_scope(const Arguments& args,
                                                     const std::string& default_namespace);

/// Both completers ask the clusters that the command line selects.
[[nodiscard]] Suggestions kinds_and_names_in_scope(Context& context, const std::string& typed);
[[nodiscard]] Suggestions namespaces_in_scope(Context& context, const std::string& typed);

}  // namespace commands
