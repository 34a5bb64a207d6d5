#pragma once

#include "core/operations/detach/state.hpp"
#include "kubeio/meta/quantity.hpp"

// Gets a verdict from core/removal on whether each Work's member objects may be deleted, and
// refuses a detach that would delete volumes.
namespace core {

/// Stores a verdict in `judged` for each of `works` and each leftover. A verdict that keeps an
/// object is never reversed. Returns false while a read is unanswered.
bool judge_works(View& view, Plan& plan, DetachState& state, const std::vector<Work>& works);

/// Calls `judge_works` again if any of `works` has been created or changed since its verdict.
bool judge_late_works(View& view, Plan& plan, DetachState& state, const Objects& works);

/// A volume that the detach deletes, or would delete with `--delete-volumes`.
struct VolumeLoss {
  std::string object;  ///< For example, "PersistentVolumeClaim shop/data-db-0".
  /// Which object the volume is deleted with, and the volume's size and PersistentVolume.
  std::string reason;
  kubeio::Quantity size;
  bool is_container = false;  ///< The object is a Namespace or a CRD, not a volume.
};

/// The volumes that the detach would delete, the largest first.
[[nodiscard]] std::vector<VolumeLoss> volume_losses(View& view, const DetachState& state);

/// The `Error::reason` of a refusal to delete a volume.
inline constexpr const char* k_destroys_volume = "DestroysVolume";

/// Adds such a refusal for each volume that would be deleted, unless `--delete-volumes` is given.
/// With `--keep-workloads` there is none.
void refuse_volume_losses(View& view, Plan& plan, const DetachState& state);

}  // namespace core
