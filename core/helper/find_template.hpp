#pragma once

#include "core/api/binding.hpp"
#include "core/engine/cache/view.hpp"

// Finds the resource template that a binding refers to, like Karmada's FetchResourceTemplate.
namespace core {

/// Reads the template in any API version that the control plane serves. The result is absent only
/// if the template is proven not to exist, or if the object with that name has a different UID.
[[nodiscard]] Observed<Object> find_template(View& view, const TemplateRef& resource);
/// The result of reading a template when no version of its kind is served.
[[nodiscard]] Unknown unserved_template(const TemplateRef& resource);

/// Like `find_template`, but the result is unknown if the template exists and discovery does not
/// list the API version that the binding names.
[[nodiscard]] Observed<Object> template_of(View& view, const Binding& binding);

}  // namespace core
