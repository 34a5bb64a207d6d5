#pragma once

#include "core/api/binding.hpp"
#include "core/engine/cache/view.hpp"
#include "core/engine/plan/plan.hpp"

// Deletes the bindings that Kubernetes' garbage collector cannot. The garbage collector deletes a
// binding with its template only while the control plane serves the API version in the binding's
// owner reference.
namespace core {

/// Whether the binding's template has been deleted while the API version in the binding's owner
/// reference is not served.
[[nodiscard]] Required<bool> is_uncollectable(View& view, const Binding& binding);

/// Deletes the binding once `is_uncollectable` has been true for 15 s. Otherwise writes nothing.
[[nodiscard]] Plan collect_binding(View& view, const Binding& binding);

/// Annotates the binding if an aggregated API server stores objects of `type`. Such objects outlive
/// their APIService, so a missing APIService does not prove that the template was deleted.
void mark_aggregated_api(View& view, const ResourceType& type, Json& binding);
/// Whether `mark_aggregated_api` has annotated the binding.
[[nodiscard]] bool is_of_aggregated_api(const Binding& binding);

}  // namespace core
