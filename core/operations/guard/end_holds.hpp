#pragma once

#include "core/api/binding.hpp"
#include "core/api/settings.hpp"
#include "core/engine/cache/view.hpp"
#include "core/engine/plan/plan.hpp"
#include "core/operations/guard/mode.hpp"

// Ends the guard's holds. The decision to complete, cancel or go on holding an eviction is that of
// musterctl's own controllers (`assess_eviction`). This file adds what Karmada's controllers need:
// when to ask, and how to write the answer so that they do not undo it.
namespace core {

/// Plans the next change to one of the binding's holds, or else reports the holds in the binding's
/// `EvictionHeld` condition. A dependency's holds are left to `hold_as_dependency`.
[[nodiscard]] Plan end_holds(View& view, const Binding& binding, GuardMode mode,
                             const Settings& settings);

}  // namespace core
