#pragma once

#include <optional>

#include "core/api/binding.hpp"
#include "core/engine/cache/view.hpp"
#include "core/engine/plan/plan.hpp"

// Recreates the Works that Karmada deleted before their hold was written (see recreate_work.hpp).
namespace core {

/// The terminating and temporary Works that name the binding, except those that a detach is
/// deleting. The result is never absent.
[[nodiscard]] Observed<Objects> departing_works_of(View& view, const ObjectRef& binding);

/// Plans the next write for each of `departing` that the binding wants again. If a Work stops being
/// wanted while it is recreated, whatever has been created for it is deleted. `binding` is absent
/// if the binding is gone.
[[nodiscard]] Plan recreate_held_works(View& view, const Observed<Object>& binding,
                                       const Objects& departing);

}  // namespace core
