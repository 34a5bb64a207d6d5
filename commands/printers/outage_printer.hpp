#pragma once

#include <string>
#include <vector>

#include "core/operations/simulate/timeline.hpp"

// The two forecasts of `simulate outage`, as text and as JSON.
namespace commands {

using Forecast = std::vector<core::OutageEvent>;

/// The timelines side by side, their totals, and what is harmed. Without `all`, a long list of
/// objects that share one event is cut short.
[[nodiscard]] std::vector<std::string> forecast_lines(const Forecast& stock, const Forecast& ours,
                                                      bool all);
[[nodiscard]] kubeio::Json forecast_json(const Forecast& forecast);

}  // namespace commands
