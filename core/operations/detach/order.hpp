#pragma once

#include "core/operations/detach/state.hpp"

// The order in which a detach deletes a member's Works.
namespace core {

/// Decides which Works must wait before they are deleted. An instance is valid for one reconcile.
///
/// Custom resources with finalizers are deleted first, while their operators are still running. A
/// CRD is deleted only after the PersistentVolumeClaims that its custom resources own. From
/// `force_at` on, which only `--force` reaches, nothing waits.
class DeletionOrder {
 public:
  DeletionOrder(View& view, const DetachState& state, const Objects& works);

  /// Whether the Works have to be deleted in order before the Cluster, instead of all at once with
  /// it.
  [[nodiscard]] bool is_required() const { return m_is_required; }
  /// A plan that waits for the custom resources with finalizers, which block all built-in kinds.
  [[nodiscard]] const Plan& waits() const { return m_finalizing; }
  /// Whether the Work's deletion has to wait. For a CRD, the wait for its claims is added to the
  /// plan.
  [[nodiscard]] bool must_wait(const Work& work, Plan& plan) const;

 private:
  void await_finalizers(const Work& work);

  View& m_view;
  const DetachState& m_state;
  bool m_is_required = false;
  Plan m_finalizing;
};

}  // namespace core
