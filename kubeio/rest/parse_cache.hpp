#pragma once

#include <string_view>

#include "kubeio/json/json.hpp"

// An object that we write comes back twice, byte for byte: as the reply, and in a watch. Whichever
// is second is not parsed again.
namespace kubeio::remote {

[[nodiscard]] Result<Json> parse_written(std::string_view object, bool keeps_field_sets);
[[nodiscard]] Result<Json> parse_event(std::string_view line, bool keeps_field_sets);

}  // namespace kubeio::remote
