#pragma once

#include <optional>

#include "core/engine/cache/view.hpp"

// A karmada-controller-manager that runs without leader election has no Lease. Its writes to
// Clusters show that it has run, and an empty WorkloadRebalancer shows whether it still does.
namespace core {

/// The last write of a karmada-controller-manager to any Cluster. Never absent.
[[nodiscard]] Observed<std::optional<Time>> last_write_to_clusters(View& view);

struct ManagerCheck {
  Plan plan;
  std::optional<Error> rival;  ///< It has answered.
  bool is_unanswered = false;
};

/// Creates the WorkloadRebalancer, again whenever its time to live is over, and gives a
/// controller-manager 10 s to answer it.
[[nodiscard]] ManagerCheck check_for_manager(View& view);

}  // namespace core
