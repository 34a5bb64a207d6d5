#pragma once

#include "core/api/binding.hpp"
#include "core/engine/cache/view.hpp"
#include "core/engine/plan/plan.hpp"
#include "core/helper/find_template.hpp"

// The controller for resource templates, which creates and updates their ResourceBindings and
// ClusterResourceBindings. It is the template half of Karmada's detector (pkg/detector).
namespace core {

/// The controller that claims the templates of one type for their policies, and keeps their
/// bindings up to date. It never deletes a binding: the garbage collector does that when the
/// template is deleted, so a failed read cannot cause a deletion.
[[nodiscard]] Controller template_controller(const ResourceType& type);

/// The plan to follow when a kind's resource interpreter gives no result. The plan waits, unless
/// the kind is unsupported. It has a warning Event on `about`, unless a read is merely pending.
[[nodiscard]] Plan await_interpreter(View& view, const ResourceType& type, const Object& about,
                                     const Unknown& unknown);

/// Builds a binding for a template that has none. This is the template's `saved_binding` if there
/// is one, and otherwise a binding with no placement.
[[nodiscard]] Required<Object> new_binding(View& view, const Object& resource_template,
                                           const ObjectRef& ref);

}  // namespace core
