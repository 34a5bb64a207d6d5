#pragma once

#include "core/operations/detach/state.hpp"

// Asking core/removal about a member's Works, and refusing to destroy its volumes.
namespace core {

/// Fills in `judged`. False while a read is unanswered.
bool judge_works(View& view, Plan& plan, Departure& departure);

/// Judges again if any of these Works has been made or changed since, and keeps every copy that
/// stayed before. False while a read is unanswered.
bool judge_late_works(View& view, Plan& plan, Departure& departure, const Objects& works);

/// A volume that the detach deletes, or would delete with `--delete-volumes`.
struct VolumeLoss {
  std::string object;  ///< "PersistentVolumeClaim shop/data-db-0".
  std::string reason;
  bool is_container = false;  ///< A Namespace or a CRD.  ///< Its size and PersistentVolume, and
                              ///< what it would be deleted with.
};

/// The largest first.
[[nodiscard]] std::vector<VolumeLoss> volume_losses(View& view, const Departure& departure);

/// The reason of each error that refuses a detach for a volume.
inline constexpr const char* k_destroys_volume = "DestroysVolume";

/// Adds such an error for each volume, unless the user has said what becomes of them.
void refuse_volume_losses(View& view, Plan& plan, const Departure& departure);

}  // namespace core
