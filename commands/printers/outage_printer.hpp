#pragma once

#include <string>
#include <vector>

#include "core/operations/simulate/timeline.hpp"

// Formats the results of `simulate outage`, as text and as JSON. There are two timelines: one for
// Karmada's controllers and one for musterctl's.
namespace commands {

using Forecast = std::vector<core::OutageEvent>;

/// Returns the two timelines side by side, their totals, and the deletions that re-creation cannot
/// repair. Unless `all` is set, a long list of objects under one heading is truncated.
[[nodiscard]] std::vector<std::string> forecast_lines(const Forecast& stock, const Forecast& ours,
                                                      bool all);
[[nodiscard]] kubeio::Json forecast_json(const Forecast& forecast);

}  // namespace commands
