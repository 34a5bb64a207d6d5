#pragma once

#include <optional>

#include "core/api/binding.hpp"
#include "core/runtime/view.hpp"

// For a while after a CRD stops serving a version, the garbage collector still asks for owners in
// that version. It takes the 404 for a deleted template, and deletes the binding.
namespace core {

inline constexpr const char* k_collected_annotation = "musterctl.karmada.io/template-exists";

/// For a terminating binding: what to do instead of deleting its Works, if its template exists and
/// its version is not served. The binding stays until a policy selects the template in a served
/// version. It then goes without its Works, which the next binding takes over.
[[nodiscard]] std::optional<Plan> keep_works_of_collected(View& view, const Binding& binding);

}  // namespace core
