#pragma once

#include <string>

#include "core/api/work.hpp"
#include "core/engine/cache/view.hpp"

// Backs off when something on a member reverts every write of a Work. The first few writes are sent
// at once; after those the delay doubles each time, from 1 s up to 5 min, until a write stays in
// place for a minute.
namespace core {

inline constexpr const char* k_contested_condition = "Contested";

/// Whether a write may be sent now.
struct WriteBackoff {
  WriteStreak streak;         ///< The value for the write's `Step::streak`.
  std::optional<Time> due;    ///< If set, the write must wait until then.
  bool is_contested = false;  ///< The member has reverted several writes in a row.
};

/// Decides whether a write to the member may be sent now. Call this in every reconcile that needs
/// the write, or the time at which the last write was reverted is forgotten.
[[nodiscard]] WriteBackoff backoff_for_write(View& view, const Work& work);
/// The time until which the Work keeps its `Contested` condition although no write is needed.
/// Returns `nullopt` if the condition can be removed now.
[[nodiscard]] std::optional<Time> contested_until(View& view, const Work& work);

/// Lists the fields in which `live` does not have the values of `desired`, such as "spec.replicas,
/// metadata.labels.app".
[[nodiscard]] std::string describe_differences(const Json& desired, const Json& live);

}  // namespace core
