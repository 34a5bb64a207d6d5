#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/operations/drain/workloads.hpp"

// A drain's decision about one binding.
namespace core {

struct DrainTurn {
  DrainMove move;
  Plan plan;  ///< Writes to its binding only.
  /// The clusters that it is about to leave. Karmada takes dependencies away at once, so the plan
  /// has to wait until each of them is pinned there.
  std::vector<std::string> leaving;
};

/// The removal rule's view of a drain: of the member as it will be once every move has begun, and
/// of any other cluster that a workload has to leave with it.
class DrainAssessors {
 public:
  DrainAssessors(View& view, const DrainRequest& request, const DrainItems& items)
      : m_view(view), m_request(request), m_items(items) {}

  [[nodiscard]] removal::Assessor& of(const Cluster& cluster);

 private:
  View& m_view;
  const DrainRequest& m_request;
  const DrainItems& m_items;
  std::map<std::string, removal::Assessor> m_assessors;
};

/// Starts the item's eviction, holds it, or lets the old copy go.
[[nodiscard]] DrainTurn take_drain_turn(View& view, const DrainRequest& request,
                                        const Cluster& member, const DrainItems& items,
                                        const DrainItem& item, DrainAssessors& assessors);

/// Gives a dependency a task for each of the clusters where nothing else would keep it.
[[nodiscard]] Plan pin_dependency(View& view, const DrainRequest& request,
                                  const Binding& dependency,
                                  const std::vector<std::string>& clusters);

}  // namespace core
