#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/engine/driver/driver.hpp"
#include "core/membership/owned_objects.hpp"

// `reset` removes one attachment from a member without contacting the control plane, as `kubeadm
// reset` does on a node. karmadactl has no counterpart.
namespace core {

struct ResetRequest {
  std::string name;
  Endpoint member;  ///< The driver must already be connected to it.
  /// Selects among several attachments with this name. It may be empty if there is only one.
  std::string control_plane;
  Duration wait = 1min;
};

/// What the preflight of a reset found, before anything is changed.
struct ResetState {
  OwnedObjects owned;
  /// The objects that get the attachments annotation before anything is deleted, so that a rerun
  /// can find those that are left.
  std::vector<ObjectRef> to_annotate;
  std::size_t deletions = 0;
};

/// The preflight, which writes nothing. Once its plan is settled, `found` holds the input for
/// `reset_job`, or is empty if the member has no such attachment. The plan's notes list what will
/// be deleted.
[[nodiscard]] Plan reset_preflight(View& view, const ResetRequest& request,
                                   std::optional<ResetState>& found);

/// The job that removes the attachment. It deletes the agent first, since a running agent would
/// recreate its ServiceAccounts.
[[nodiscard]] Job reset_job(const ResetState& state, Duration wait);

}  // namespace core
