#pragma once

#include <nlohmann/json.hpp>

#include "kubeio/json/value.hpp"

// To and from nlohmann-json's own trees, for what that library does: printing, and JSON pointers.
namespace kubeio {

[[nodiscard]] nlohmann::json to_library(const Json& json);
[[nodiscard]] Json from_library(const nlohmann::json& json);

}  // namespace kubeio
