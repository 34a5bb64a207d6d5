#pragma once

#include "core/api/binding.hpp"
#include "core/runtime/view.hpp"

namespace core {

/// Absent too if the template of that name is not the one that the binding was made for.
[[nodiscard]] Observed<Object> template_of(View& view, const Binding& binding);

}  // namespace core
