#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/operations/drain/destination.hpp"
#include "core/operations/drain/drain.hpp"
#include "core/removal/assessor.hpp"

// The bindings that a drain concerns, and what it means to do with each.
namespace core {

struct DrainItem {
  Situation situation;
  removal::Intent intent;
  bool is_workload = false;
  std::optional<DrainRoute> route;  ///< Where it is to go, if its eviction is yet to start.
  /// What becomes of it instead, if the drain cannot start its eviction.
  std::optional<DrainMove> obstacle;

  [[nodiscard]] const Binding& binding() const { return situation.binding; }
  /// Whether its policy forbids two copies at once.
  [[nodiscard]] bool is_purged_directly() const;
};

/// By their bindings' UIDs.
using DrainItems = std::map<std::string, DrainItem>;

/// Those of the bindings that name the member or have a task of its drain. The items refer to the
/// fleet. Never absent.
[[nodiscard]] Observed<DrainItems> read_drain_items(View& view, const DrainRequest& request,
                                                    const Fleet& fleet, const Objects& bindings);

}  // namespace core
