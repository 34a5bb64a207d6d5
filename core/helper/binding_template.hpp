#pragma once

#include "core/api/binding.hpp"
#include "core/engine/cache/view.hpp"

namespace core {

/// The template in whichever version is served. Absent only on proof that it does not exist, or
/// that the template of that name has another UID.
[[nodiscard]] Observed<Object> find_template(View& view, const TemplateRef& resource);
/// Why a template cannot be read where no version of its kind is served.
[[nodiscard]] Unknown unserved_template(const TemplateRef& resource);

/// The same, but present only in the binding's own API version, and unknown in any other.
[[nodiscard]] Observed<Object> template_of(View& view, const Binding& binding);

}  // namespace core
