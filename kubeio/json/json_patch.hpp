#pragma once

#include "kubeio/json/json.hpp"

// Applies a JSON patch (RFC 6902), as `kubectl patch --type=json` does.
namespace kubeio {

/// Returns the patched document, or a usage error for the first operation that fails.
[[nodiscard]] Result<Json> apply_json_patch(const Json& document, const Json& operations);

}  // namespace kubeio
