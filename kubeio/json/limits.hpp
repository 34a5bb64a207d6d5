#pragma once

// Limits on JSON input.
namespace kubeio {

/// The deepest nesting that the parser accepts. Code that walks a value may recurse this far.
inline constexpr int k_max_json_depth = 500;

}  // namespace kubeio
