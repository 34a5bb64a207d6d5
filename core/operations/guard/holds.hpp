#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "core/api/binding.hpp"
#include "core/engine/cache/view.hpp"

// Lists the holds of `guard`, for `doctor`, `guard --release` and `rescue --all`, and counts held
// evictions for the metrics.
namespace core {

/// One copy that `guard` keeps.
struct GuardHold {
  std::string object;  ///< "Deployment shop/web".
  std::string cluster;
  std::string reason;   ///< The reason of the binding's `EvictionHeld` condition, or of the task.
  std::string message;  ///< Why the copy stays.
  /// On a Ready member, only a person can end the hold: the copy has data, or belongs to one that
  /// has.
  bool is_lasting = false;
  bool is_in_advance = false;  ///< Karmada has not taken the cluster out of the binding.
  Hint release;  ///< The command that lets Karmada delete the copy. Empty if `is_in_advance`.
};

[[nodiscard]] std::vector<GuardHold> guard_holds_of(const Binding& binding);

/// The holds of every binding. An update of a binding that has no hold triggers no reconcile.
[[nodiscard]] Required<std::vector<GuardHold>> read_guard_holds(View& view);

/// Numbers of copies, by cluster and by the reason of the `EvictionHeld` condition.
using HeldEvictions = std::map<std::pair<std::string, std::string>, std::uint64_t>;
/// Counts the eviction tasks of the bindings that have that condition, whether `guard` or
/// musterctl's controllers have set it. An eviction that has not started counts under the cluster
/// "".
[[nodiscard]] Required<HeldEvictions> count_held_evictions(View& view);

}  // namespace core
