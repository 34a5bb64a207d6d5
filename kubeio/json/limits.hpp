#pragma once

namespace kubeio {

/// The deepest JSON that is read. Code that walks a value may recurse this far.
inline constexpr int k_max_json_depth = 500;

}  // namespace kubeio
