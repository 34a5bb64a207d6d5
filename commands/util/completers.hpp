#pragma once

#include <optional>
#include <string>
#include <vector>

#include "commands/util/command.hpp"
#include "core/api/cluster.hpp"

// What Tab offers. None of it fails: what cannot be read in time is left out.
namespace commands {

/// The members, or those of one mode, less any that the line already names.
[[nodiscard]] Completer member_names(std::optional<core::SyncMode> mode = std::nullopt);
/// The kind, for a first argument, and then the members.
[[nodiscard]] Completer kind_and_member_names(const std::string& kind);
/// The contexts of the kubeconfig that this flag names.
[[nodiscard]] Completer contexts_of(const std::string& file_flag);
[[nodiscard]] Suggestions control_plane_contexts(Context& context, const std::string& typed);
[[nodiscard]] Suggestions control_plane_namespaces(Context& context, const std::string& typed);
[[nodiscard]] Suggestions token_ids(Context& context, const std::string& typed);
/// KIND/NAME, or the same as two arguments.
[[nodiscard]] Suggestions kinds_and_objects(Context& context, const std::string& typed);
[[nodiscard]] Completer one_of(const std::vector<std::string>& words);

}  // namespace commands
