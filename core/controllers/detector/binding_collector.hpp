#pragma once

#include "core/api/binding.hpp"
#include "core/engine/cache/view.hpp"
#include "core/engine/plan/plan.hpp"

// The garbage collector deletes a binding with its template, but only while the control plane
// serves the API version in the binding's owner reference. This does the same when it does not.
namespace core {

/// Whether the template that owns the binding is deleted, and its version is not served. Never
/// absent.
[[nodiscard]] Observed<bool> is_uncollectable(View& view, const Binding& binding);

/// Deletes such a binding.
[[nodiscard]] Plan collect_binding(View& view, const Binding& binding);

/// Marks the binding of a kind that an aggregated API server stores. Such objects outlive their
/// APIService, so the lack of one proves nothing.
void mark_aggregated_api(View& view, const ResourceType& type, Json& binding);
[[nodiscard]] bool is_of_aggregated_api(const Binding& binding);

}  // namespace core
