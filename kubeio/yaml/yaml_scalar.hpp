#pragma once

#include <optional>
#include <string_view>

#include "kubeio/json/json.hpp"

namespace kubeio {

/// What an unquoted scalar means to Kubernetes' Go tools, which follow YAML 1.1: `no` is a boolean
/// and `010` is 8. Gives nothing for infinity and NaN, which JSON cannot hold.
[[nodiscard]] std::optional<Json> read_plain_scalar(std::string_view text);

}  // namespace kubeio
