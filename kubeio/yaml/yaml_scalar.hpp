#pragma once

#include <optional>
#include <string_view>

#include "kubeio/json/json.hpp"

// Decides the type of an unquoted YAML scalar.
namespace kubeio {

/// Reads the scalar as Kubernetes' Go tools do, by YAML 1.1: `no` is a boolean and `010` is 8.
/// Returns nullopt for infinity and NaN, which JSON cannot hold.
[[nodiscard]] std::optional<Json> read_plain_scalar(std::string_view text);

}  // namespace kubeio
