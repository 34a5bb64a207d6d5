#pragma once

#include <functional>
#include <string>
#include <vector>

#include "commands/util/detach_options.hpp"
#include "kubeio/kubeconfig/kubeconfig.hpp"

// Turns the names or the selector of `unjoin` and `unregister` into one request for each member.
namespace commands {

/// What differs between the two commands.
struct DetachCommand {
  std::string name;
  core::SyncMode mode = core::SyncMode::push;
  std::string control_plane_flag;
  /// Loads the member's context if the command line names only one member.
  std::function<Result<kubeio::KubeContext>(const Context&, const std::string&)> load_only_member;
  /// Applies the command's own flags to a request.
  std::function<void(core::DetachRequest&)> complete_request = [](core::DetachRequest&) {};
};

/// Checks the names, the selector and the flags that depend on them.
[[nodiscard]] Result<> check_detach_selection(const Arguments& args, const DetachCommand& command);

/// A member's request, and the user's connection to that member if there is one.
struct SelectedMember {
  core::DetachRequest request;
  kubeio::Connection connection;  ///< Set if `request.member` is.
};

/// Reads a request for each name, and connects `context.driver()` to each member that has a context
/// in `--cluster-kubeconfig`.
[[nodiscard]] Result<std::vector<SelectedMember>> read_selected_members(
    Context& context, const DetachCommand& command, const std::vector<std::string>& names);

/// Connects to the control plane, and detaches the members that are named or selected. A member of
/// the other sync mode is refused alone.
[[nodiscard]] Result<Report> detach_selected(Context& context, const DetachCommand& command);

}  // namespace commands
