#pragma once

#include <string>

#include "kubeio/json/json.hpp"

namespace kubeio {

/// YAML laid out byte for byte as Karmada's Go library lays it out, which yaml-cpp cannot be made
/// to do. Text in a member's ConfigMap must not change when one takes over from the other.
///
/// It also takes what `parse_yaml_verbatim` gives. A scalar then keeps its spelling wherever Go's
/// would mean something else to some reader.
[[nodiscard]] std::string to_go_yaml(const Json& json);

}  // namespace kubeio
