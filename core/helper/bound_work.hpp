#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/api/binding.hpp"
#include "core/engine/cache/view.hpp"

namespace core {

/// The Work for the binding's template in the cluster. While that Work is being made again, it is
/// the temporary Work that has its manifest.
[[nodiscard]] Observed<Object> work_of_binding(View& view, const Binding& binding,
                                               const std::string& cluster);

/// The bindings in a namespace that place their template on the cluster and have no Work there yet.
/// Never absent.
[[nodiscard]] std::shared_ptr<const Observed<std::vector<Binding>>> bindings_without_work(
    View& view, const std::string& cluster, const std::string& ns);

}  // namespace core
