#pragma once

#include "core/controllers/placement/binding_targets.hpp"
#include "core/engine/cache/view.hpp"
#include "core/operations/guard/mode.hpp"

// Turns Karmada's evictions into holds. This has to win a race with Karmada's controllers, so it
// reads only Clusters, bindings and Works, and asks the removal rule nothing. end_holds.hpp does
// that afterwards.
namespace core {

/// Edits `next` so that it holds each copy that Karmada is evicting, or has dropped, although the
/// policy still selects its cluster. `departing` are the binding's terminating and temporary Works.
/// Returns the read that is missing, if there is one. `next` must not be written then.
[[nodiscard]] std::optional<Unknown> hold_evicted_copies(View& view, const Binding& binding,
                                                         const Objects& departing, GuardMode mode,
                                                         BindingTargets& next);

/// Marks each Work whose hold a person has ended with `suppressDeletion: false`, so that
/// `hold_evicted_copies` does not hold it again. Run it before any other write to the binding,
/// which would remove the only sign that there was a hold.
[[nodiscard]] Plan mark_confirmed_deletions(View& view, const Binding& binding);

}  // namespace core
