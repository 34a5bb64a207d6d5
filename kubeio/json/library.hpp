#pragma once

#include <nlohmann/json.hpp>

#include "kubeio/json/value.hpp"

// Converts between `Json` and nlohmann-json's own type, for the features that only that library
// has: printing, and JSON pointers.
namespace kubeio {

[[nodiscard]] nlohmann::json to_library(const Json& json);
[[nodiscard]] Json from_library(const nlohmann::json& json);

}  // namespace kubeio
