#pragma once

#include <optional>
#include <string>
#include <vector>

#include "commands/util/command.hpp"
#include "core/api/cluster.hpp"
#include "kubeio/kubeconfig/kubeconfig.hpp"

// Shell completion for arguments and flag values. A completer never fails: it leaves out whatever
// it cannot read in time.
namespace commands {

/// Loads the control plane's context that the command line names so far.
[[nodiscard]] Result<kubeio::KubeContext> control_plane_for_completion(const Context& context);
/// Runs `reconcile` on `context.driver()` for as long as a completion may take, and ignores errors.
void run_for_completion(Context& context, core::ReconcileFunc reconcile);

/// Offers the Clusters that the command line does not name yet. With `mode`, offers only the
/// Clusters in that sync mode.
[[nodiscard]] Completer member_names(std::optional<core::SyncMode> mode = std::nullopt);
/// Offers `kind` as the first argument, and Cluster names after it.
[[nodiscard]] Completer kind_and_member_names(const std::string& kind);
/// Offers the contexts of the kubeconfig that the flag `file_flag` names.
[[nodiscard]] Completer contexts_of(const std::string& file_flag);
[[nodiscard]] Suggestions control_plane_contexts(Context& context, const std::string& typed);
[[nodiscard]] Suggestions control_plane_namespaces(Context& context, const std::string& typed);
[[nodiscard]] Suggestions token_ids(Context& context, const std::string& typed);
/// Completes an object on the control plane, written as KIND/NAME or as KIND NAME.
[[nodiscard]] Suggestions kinds_and_objects(Context& context, const std::string& typed);
[[nodiscard]] Completer one_of(const std::vector<std::string>& words);

}  // namespace commands
