#pragma once

#include <string_view>

#include "kubeio/json/json.hpp"

// Avoids parsing the same object twice. An object that musterctl writes comes back twice with the
// same bytes: in the reply to the write, and in a watch event. A small cache keeps the result of
// whichever arrives first.
namespace kubeio::remote {

[[nodiscard]] Result<Json> parse_object_cached(std::string_view object, bool keeps_field_sets);
[[nodiscard]] Result<Json> parse_event(std::string_view line, bool keeps_field_sets);

}  // namespace kubeio::remote
