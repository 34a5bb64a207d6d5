#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "core/engine/cache/view.hpp"
#include "core/engine/plan/plan.hpp"
#include "core/scheduler/scheduler.hpp"

// Copies the objects that `simulate outage` needs from the real control plane.
namespace core {

/// What the forecast needs to know about one propagated object.
struct SimulatedTemplate {
  enum class Startup {
    instant,  ///< A copy is healthy once it is applied.
    gradual,  ///< A copy is healthy after `Outage::startup`.
    never,    ///< No copy is healthy now, so no new one is expected to be.
  };

  Startup startup = Startup::instant;
  /// The object is on a member that has the outage, or its binding names such a member.
  bool is_affected = false;
  std::string obstacle;  ///< Why musterctl cannot simulate the object. Empty if it can.
};

/// Every object on the control plane that scheduling and failover read, as of one moment.
struct OutageSnapshot {
  Time taken;  ///< By the control plane's clock.
  Fleet fleet;
  kubeio::Discovery discovery;
  std::vector<std::pair<ResourceType, Objects>> objects;
  std::map<std::string, SimulatedTemplate> templates;  ///< By description: "Deployment shop/web".
};

/// Fills in `snapshot`, and writes nothing to any server. The snapshot is complete once the
/// returned plan is settled. If a required read fails, so does the plan.
[[nodiscard]] Plan take_outage_snapshot(View& view, const std::vector<std::string>& members,
                                        OutageSnapshot& snapshot);

}  // namespace core
