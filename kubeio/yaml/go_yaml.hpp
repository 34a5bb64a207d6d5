#pragma once

#include <string>

#include "kubeio/json/json.hpp"

// Writes YAML in the same layout as the Go library that Karmada uses, for YAML that an override
// policy edits inside a field (`fieldOverrider`).
namespace kubeio {

/// Returns the same bytes as Karmada's Go library. The text in a member's ConfigMap must not change
/// when musterctl takes over from Karmada, or the other way round. yaml-cpp's emitter cannot write
/// those bytes: it indents the lists in a map, wraps no long lines, and cannot write `|-` or `|+`.
///
/// Also accepts the result of `parse_yaml_verbatim`. A scalar then keeps its original spelling
/// wherever some YAML parser would read Go's spelling differently.
[[nodiscard]] std::string to_go_yaml(const Json& json);

}  // namespace kubeio
