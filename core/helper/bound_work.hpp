#pragma once

#include <string>

#include "core/api/binding.hpp"
#include "core/runtime/view.hpp"

namespace core {

/// The Work for the binding's template in the cluster. While that Work is being made again, it is
/// the temporary Work that has its manifest.
[[nodiscard]] Observed<Object> work_of_binding(View& view, const Binding& binding,
                                               const std::string& cluster);

}  // namespace core
