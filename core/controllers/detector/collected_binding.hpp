#pragma once

#include <optional>
#include <string>

#include "core/api/binding.hpp"
#include "core/engine/cache/view.hpp"

// For a while after a CRD stops serving a version, the garbage collector still asks for owners in
// that version. It takes the 404 for a deleted template, and deletes the binding. Such a binding
// keeps its finalizer until a policy selects the template in a served version. It is then saved on
// its Works and let go, and the next binding starts as its copy.
namespace core {

inline constexpr const char* k_collected_annotation = "musterctl.karmada.io/template-exists";

/// For a terminating binding: what to do instead of deleting its Works, if anything.
[[nodiscard]] std::optional<Plan> keep_works_of_collected(View& view, const Binding& binding,
                                                          const Objects& works);

/// The binding of this name and namespace as its Works have saved it.
[[nodiscard]] Observed<Object> saved_binding(View& view, const ObjectRef& ref);
/// A binding that is terminating or gone, and whose Works stay.
[[nodiscard]] Observed<Object> collected_binding(View& view, const ObjectRef& ref);

}  // namespace core
