#pragma once

#include <string>
#include <vector>

#include "core/api/settings.hpp"
#include "core/operations/simulate/timeline.hpp"

// What an outage would do: the core's own controllers, run on a copy of the control plane under a
// virtual clock.
namespace core {

struct Outage {
  std::vector<std::string> members;  ///< They go away now, together.
  Duration length{};
  Duration startup{};  ///< How long a new copy of a workload takes to be healthy.
};

/// The settings under which the core does what Karmada would with the same flags.
[[nodiscard]] Settings stock_settings(Settings settings);

/// The events in order. It fails only if the controllers never come to rest.
[[nodiscard]] Result<std::vector<OutageEvent>> forecast_outage(const OutageSnapshot& snapshot,
                                                               const Outage& outage,
                                                               const Settings& settings);

/// What the forecasts take for granted, a sentence each.
[[nodiscard]] std::vector<std::string> outage_assumptions(const OutageSnapshot& snapshot,
                                                          const Outage& outage,
                                                          const Settings& settings);

}  // namespace core
