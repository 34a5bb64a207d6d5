#pragma once

#include "core/api/settings.hpp"
#include "core/engine/cache/view.hpp"
#include "core/engine/plan/plan.hpp"

namespace core {

/// Keeps a binding's Works where it wants them and nowhere else, and gathers their status.
[[nodiscard]] Plan decide_binding_works(View& view, const ObjectRef& ref, const Guards& guards);

/// Deletes a Work whose binding has gone without doing so, as when its finalizer was removed by
/// hand.
[[nodiscard]] Plan decide_stray_work(View& view, const ObjectRef& ref, const Guards& guards);

}  // namespace core
