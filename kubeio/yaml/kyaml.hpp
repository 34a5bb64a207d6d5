#pragma once

#include <string>

#include "kubeio/json/json.hpp"

// Writes KYAML, the format of `kubectl get -o kyaml`.
namespace kubeio {

/// KYAML is Kubernetes' subset of YAML: flow style, with every string value in double quotes.
/// yaml-cpp's emitter cannot write it: the emitter puts flow style on one line, and writes no comma
/// after the last item.
[[nodiscard]] std::string to_kyaml(const Json& json);

}  // namespace kubeio
