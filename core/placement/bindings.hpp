#pragma once

#include "core/api/settings.hpp"
#include "core/runtime/plan.hpp"
#include "core/runtime/view.hpp"

namespace core {

/// Schedules one binding, fails it over, and keeps its dependencies with it. These are one task so
/// that an eviction and its destination are one write.
[[nodiscard]] Plan decide_binding(View& view, const ObjectRef& ref, const Settings& settings);

/// Gives a binding that is about to be created its clusters, which saves a write. That is only for
/// an object without replicas, which no queue holds back. Admission may yet change the binding, so
/// no Work follows from it until `decide_binding` has confirmed the choice in the status.
void preschedule(View& view, Json& binding, const Guards& guards);

/// Makes a change of the ordered affinity part of a write to the binding's spec. The core then
/// moves it to the status.
void set_pending_affinity(Json& binding, const std::string& affinity);

}  // namespace core
