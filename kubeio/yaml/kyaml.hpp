#pragma once

#include <string>

#include "kubeio/json/json.hpp"

// Writes KYAML, the format of `kubectl get -o kyaml`.
namespace kubeio {

/// KYAML is Kubernetes' subset of YAML: flow style, with every string value in double quotes.
[[nodiscard]] std::string to_kyaml(const Json& json);

}  // namespace kubeio
