#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/operations/drain/workloads.hpp"

// Reconciles one binding during a drain: starts its eviction, waits for the replacement, and then
// ends the eviction task so that the old copy is deleted.
namespace core {

/// The result of reconciling one binding.
struct DrainResult {
  DrainMove move;
  Plan plan;  ///< Writes only to that binding.
  /// The clusters from which `plan` starts to evict. Karmada deletes a binding's dependencies as
  /// soon as the binding leaves a cluster, so `plan` must wait until `pin_dependency` has protected
  /// each dependency there.
  std::vector<std::string> leaving;
};

/// Keeps a `removal::Assessor` for each cluster that the drain evicts from. The drained member is
/// assessed as it will be once every planned eviction has started. Any other cluster that a
/// workload has to leave too is assessed by the bindings as they are stored.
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

/// Takes the next step for one binding: starts its eviction, waits, or ends the eviction.
[[nodiscard]] DrainResult reconcile_drain_item(View& view, const DrainRequest& request,
                                               const Cluster& member, const DrainItems& items,
                                               const DrainItem& item, DrainAssessors& assessors);

/// Keeps a dependency on `clusters` while its parent is drained from them. Adds an eviction task
/// that suppresses the deletion for each cluster where nothing else would keep the dependency.
[[nodiscard]] Plan pin_dependency(View& view, const DrainRequest& request,
                                  const Binding& dependency,
                                  const std::vector<std::string>& clusters);

}  // namespace core
