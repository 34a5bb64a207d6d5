#pragma once

#include "kubeio/json/json.hpp"

// Applies a strategic merge patch to a workload, as `kubectl patch` does.
namespace kubeio {

/// Merges the lists of a Pod's spec by Kubernetes' merge keys, and replaces other lists. New items
/// are appended. The directives `$patch` and `$retainKeys` apply, and `$setElementOrder` is
/// ignored. An error is a usage error that names the field.
[[nodiscard]] Result<Json> apply_strategic_merge(const Json& workload, const Json& patch);

}  // namespace kubeio
