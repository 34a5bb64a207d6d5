#pragma once

#include <set>
#include <string>

#include "commands/util/command.hpp"

// How a command that acts on several members is told which: by names, or by `-l SELECTOR`.
namespace commands {

/// `verb` starts the flag's help, as in "Detach".
[[nodiscard]] Flag selector_flag(const std::string& verb);

/// Checks that there are either valid names or a selector, and that the selector is not empty.
[[nodiscard]] Result<> check_member_selection(const Arguments& args, const std::string& command);

/// The names of the Clusters that match the label selector, or of all if the selector is empty.
/// `context.driver()` must be connected.
[[nodiscard]] Result<std::set<std::string>> members_with_labels(Context& context,
                                                                const std::string& selector);

/// The names that were given, or those of the Clusters that `-l` selects. A selector that matches
/// no Cluster is an error, unless `allows_none` is set.
[[nodiscard]] Result<std::set<std::string>> selected_members(Context& context,
                                                             bool allows_none = false);

}  // namespace commands
