#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/api/binding.hpp"
#include "core/engine/cache/view.hpp"

// Finds the Works of bindings.
namespace core {

/// The binding's Work in the cluster. While that Work is being recreated, the result is the
/// temporary Work that holds its manifest.
[[nodiscard]] Observed<Object> work_of_binding(View& view, const Binding& binding,
                                               const std::string& cluster);

/// The bindings in a namespace that are scheduled to the cluster but have no Work there yet.
[[nodiscard]] std::shared_ptr<const Required<std::vector<Binding>>> bindings_without_work(
    View& view, const std::string& cluster, const std::string& ns);

}  // namespace core
