#pragma once

#include "core/api/binding.hpp"
#include "core/api/settings.hpp"
#include "core/engine/cache/view.hpp"
#include "core/engine/plan/plan.hpp"

namespace core {

/// Schedules one binding, fails it over, and keeps its dependencies with it. These are one task so
/// that an eviction and its destination are one write.
[[nodiscard]] Plan decide_binding(View& view, const ObjectRef& ref, const Settings& settings);

/// Makes a change of the ordered affinity part of a write to the binding's spec. The core then
/// moves it to the status.
void set_pending_affinity(Json& binding, const std::string& affinity);
/// Whether the core has yet to move something to the status.
[[nodiscard]] bool has_pending_status(const Binding& binding);

}  // namespace core
