#pragma once

#include <string>
#include <vector>

#include "core/operations/simulate/timeline.hpp"

// Formats the results of `simulate outage`, as text and as JSON.
namespace commands {

using Forecast = std::vector<core::OutageEvent>;

/// The forecast for one set of controllers.
struct ForecastColumn {
  const char* heading;
  const char* whose;  ///< Follows "Deleted by".
  const Forecast& forecast;
};

/// Returns the timelines side by side, their totals, and the deletions that re-creation cannot
/// repair. Unless `all` is set, a long list of objects under one heading is truncated.
[[nodiscard]] std::vector<std::string> forecast_lines(const std::vector<ForecastColumn>& columns,
                                                      bool all);
[[nodiscard]] kubeio::Json forecast_json(const Forecast& forecast);

}  // namespace commands
