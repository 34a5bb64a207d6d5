#pragma once

#include <string>

#include "core/engine/plan/plan.hpp"

namespace core {

struct Event {
  std::string reason;   ///< One CamelCase word, for programs.
  std::string message;  ///< No time or counter belongs here: the same words are one Event.
  bool warning = false;
};

/// The Event about an object of the control plane, for `Plan::records`. Its name follows from the
/// object's UID and the words, so saying it again, after a restart too, adds nothing.
[[nodiscard]] Step record(const ResourceType& type, const Object& about, const Event& event,
                          Time now);

}  // namespace core
