#pragma once

#include <string>
#include <vector>

#include "core/api/settings.hpp"
#include "core/operations/simulate/timeline.hpp"

// `simulate outage` forecasts what an outage of some members would do. It runs musterctl's
// controllers on an in-memory copy of the control plane, with a virtual clock.
namespace core {

struct Outage {
  std::vector<std::string> members;  ///< These all become unreachable at the start.
  Duration length{};
  Duration startup{};      ///< How long a new copy of a workload takes to be healthy.
  bool has_guard = false;  ///< `guard` runs beside the controllers.
};

/// Returns the settings that make musterctl's controllers behave as Karmada's would with the same
/// flags.
[[nodiscard]] Settings stock_settings(Settings settings);

/// Simulates the outage, and returns what happens in time order. Fails only if the controllers
/// never stop writing.
[[nodiscard]] Result<std::vector<OutageEvent>> forecast_outage(const OutageSnapshot& snapshot,
                                                               const Outage& outage,
                                                               const Settings& settings);

/// Returns the assumptions behind the forecasts, as sentences for the user.
[[nodiscard]] std::vector<std::string> outage_assumptions(const OutageSnapshot& snapshot,
                                                          const Outage& outage,
                                                          const Settings& settings);

}  // namespace core
