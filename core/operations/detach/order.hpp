#pragma once

#include "core/operations/detach/state.hpp"

namespace core {

/// Which of a detach's deletions wait for others, for the length of one decision. Custom resources
/// with finalizers go first, while their operators still run. A CRD goes after the claims that its
/// objects own. From `overdue` on, nothing waits.
class DeletionOrder {
 public:
  DeletionOrder(View& view, const Departure& departure, const Objects& works, Time overdue);

  /// Whether the Works have to be deleted one by one, and not with the Cluster.
  [[nodiscard]] bool matters() const { return m_matters; }
  /// The custom resources that everything else waits for.
  [[nodiscard]] Plan waits() const;
  /// Whether the Work's deletion has to wait. The plan gets what a CRD waits for.
  [[nodiscard]] bool holds_back(const Work& work, Plan& plan) const;

 private:
  void await_finalizers(const Work& work);

  View& m_view;
  const Departure& m_departure;
  Time m_overdue;
  bool m_matters = false;
  Plan m_finalizing;  ///< Waits for the custom resources that have finalizers.
};

}  // namespace core
