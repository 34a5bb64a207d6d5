#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "core/engine/cache/view.hpp"
#include "core/engine/plan/plan.hpp"
#include "core/scheduler/scheduler.hpp"

namespace core {

/// What an outage's forecast has to know of one propagated object.
struct OutageSubject {
  enum class Startup {
    instant,  ///< A copy is healthy once it is applied.
    gradual,
    never,  ///< No copy is healthy now, so no new one is expected to be.
  };

  Startup startup = Startup::instant;
  bool is_affected = false;  ///< It is on one of the members that go away, or is meant to be.
  std::string obstacle;      ///< Why the core cannot tell what becomes of it, if it cannot.
};

/// All on the control plane that placing and failover read, at one moment.
struct OutageSnapshot {
  Time taken;  ///< By the control plane's clock.
  Fleet fleet;
  kubeio::Discovery discovery;
  std::vector<std::pair<ResourceType, Objects>> objects;
  std::map<std::string, OutageSubject> subjects;  ///< By description: "Deployment shop/web".
};

/// Only reads. Once its plan is settled the snapshot is whole; a read that fails is a failure.
[[nodiscard]] Plan take_outage_snapshot(View& view, const std::vector<std::string>& members,
                                        OutageSnapshot& snapshot);

}  // namespace core
