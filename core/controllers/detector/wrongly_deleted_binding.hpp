#pragma once

#include <optional>

#include "core/api/binding.hpp"
#include "core/engine/cache/view.hpp"

// Keeps the Works of a binding that the garbage collector has deleted by mistake. For a while after
// a CRD stops serving a version, the garbage collector still looks up owners in that version, takes
// the 404 to mean that the template is deleted, and deletes the binding.
//
// Such a binding keeps its finalizer until its version is served again, or a policy selects the
// template in a served version. The binding is then saved in an annotation on each of its Works and
// its finalizers are removed. The template's next binding is created from the saved one.
namespace core {

/// Marks a terminating binding that was deleted by mistake, since its template still exists.
inline constexpr const char* k_template_exists_annotation = "musterctl.karmada.io/template-exists";

/// If the terminating binding was, or may have been, deleted by mistake, returns the plan to follow
/// instead of deleting its Works. That plan may be empty. Returns `nullopt` if the Works are to be
/// deleted as usual.
[[nodiscard]] std::optional<Plan> keep_works_if_wrongly_deleted(View& view, const Binding& binding,
                                                                const Objects& works);

/// The binding with this namespace and name, as saved on its Works. Absent if no Work has it.
[[nodiscard]] Observed<Object> saved_binding(View& view, const ObjectRef& ref);
/// The binding at `ref` if it was deleted by mistake and its Works are being kept: the terminating
/// binding itself, or the saved one once the binding is gone. Absent for any other binding.
[[nodiscard]] Observed<Object> wrongly_deleted_binding(View& view, const ObjectRef& ref);

}  // namespace core
