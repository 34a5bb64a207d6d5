#pragma once

#include <string>

#include "core/api/work.hpp"
#include "core/engine/cache/view.hpp"

// Something on a member may undo each write of a Work. The first writes follow at once. Later ones
// wait twice as long each time, from 1 s to 5 min, until a write lasts for a minute.
namespace core {

inline constexpr const char* k_contested_condition = "Contested";

struct Pace {
  Streak streak;            ///< For the step.
  std::optional<Time> due;  ///< Set if the step has to wait.
  bool is_contested = false;
};

/// For a write to the member that is needed now. Every decision that needs the write must ask.
[[nodiscard]] Pace pace_write(View& view, const Work& work);
/// While no write is needed: until when an earlier contest counts as going on.
[[nodiscard]] std::optional<Time> contested_until(View& view, const Work& work);

/// "spec.replicas, metadata.labels.app": where `live` does not have the values of `desired`.
[[nodiscard]] std::string describe_differences(const Json& desired, const Json& live);

}  // namespace core
