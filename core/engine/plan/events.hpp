#pragma once

#include <string>

#include "core/engine/plan/plan.hpp"

// Builds Kubernetes Events, as client-go's EventRecorder does.
namespace core {

struct Event {
  std::string reason;  ///< A machine-readable reason in CamelCase.
  /// Must not contain a time or a counter, because Events are deduplicated by their text.
  std::string message;
  bool warning = false;
};

/// Returns the step that creates an Event about an object on the control plane. Add it to
/// `Plan::events`. The Event's name is derived from the object's UID, the reason and the message,
/// so emitting the same Event again creates no duplicate, even after a restart.
[[nodiscard]] Step event_step(const ResourceType& type, const Object& about, const Event& event,
                              Time now);

}  // namespace core
