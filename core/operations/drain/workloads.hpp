#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/operations/drain/destination.hpp"
#include "core/operations/drain/drain.hpp"
#include "core/removal/assessor.hpp"

// Reads the bindings that a drain affects, and plans where each of them moves.
namespace core {

/// One binding that the drain affects.
struct DrainItem {
  BindingState state;
  removal::Intent intent;
  bool is_workload = false;
  /// The new placement, if the eviction has yet to start.
  std::optional<DrainDestination> destination;
  /// The state to report if the drain cannot start the eviction.
  std::optional<DrainMove> obstacle;
  /// The other drained members that the binding cannot leave now, and `destination` therefore
  /// keeps.
  std::vector<std::string> kept;

  [[nodiscard]] const Binding& binding() const { return state.binding; }
  /// Whether this is a workload with `purgeMode: Directly`, which must never run in two copies.
  [[nodiscard]] bool is_purged_directly() const {
    return is_workload && binding().purges_directly();
  }
};

/// The key is the binding's UID.
using DrainItems = std::map<std::string, DrainItem>;

/// Returns an item for each binding that places its object on the member, or has an eviction task
/// for which `concerns_drain` is true. The items refer to `fleet`, which must outlive them.
[[nodiscard]] Required<DrainItems> read_drain_items(View& view, const DrainRequest& request,
                                                    const Fleet& fleet, const Objects& bindings);

/// Plans the move, which leaves the binding on the members in `item.kept`. Sets either
/// `destination` or `obstacle`.
void plan_drain_move(const DrainRequest& request, DrainItem& item);

/// The states of an object that stays on the member.
[[nodiscard]] DrainMove staying(std::string reason, Hint next);
[[nodiscard]] DrainMove staying_while_suspended(const std::string& member);
[[nodiscard]] DrainMove staying_while_unready(const std::string& member);

}  // namespace core
