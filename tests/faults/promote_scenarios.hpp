#pragma once

#include "tests/faults/matrix.hpp"

// The fault matrix's scenarios for `promote`.
namespace faults {

/// A Deployment and its ConfigMap, in a namespace that the control plane lacks.
[[nodiscard]] TestedCommand promote_with_dependencies(Fleet& fleet);

/// A whole namespace, while a ClusterPropagationPolicy would send its ConfigMap to every member.
[[nodiscard]] TestedCommand promote_contested_namespace(Fleet& fleet);

/// The control plane has another ConfigMap of that name. No fault may let the promotion go ahead.
[[nodiscard]] TestedCommand promote_over_another_template(Fleet& fleet);

}  // namespace faults
