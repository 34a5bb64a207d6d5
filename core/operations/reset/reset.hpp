#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/engine/driver/driver.hpp"
#include "core/membership/owned_objects.hpp"

// Removing one attachment from a member, with no control plane.
namespace core {

struct ResetRequest {
  std::string name;
  Site member;                ///< Connected already.
  std::string control_plane;  ///< Which attachment of the name. Empty: the only one.
  Duration wait = 1min;
};

/// What a reset has found, before it changes anything.
struct ResetState {
  Holdings holdings;
  /// The objects to put the attachment's mark on first, so that a rerun finds what is left of them.
  std::vector<ObjectRef> to_mark;
  std::size_t deletions = 0;
};

/// Only reads. Once its plan is settled, `found` says what there is to do, or is empty if the
/// member has no such attachment. The plan's notes list what will be deleted.
[[nodiscard]] Plan survey_reset(View& view, const ResetRequest& request,
                                std::optional<ResetState>& found);

/// The agent goes first, since it would make its accounts again.
[[nodiscard]] Job reset_job(const ResetState& state, Duration wait);

}  // namespace core
