#pragma once

#include <string_view>

#include "kubeio/json/json.hpp"

// Tolerates values that an API server stores but `parse_json` rejects: values that are nested too
// deeply, and numbers or strings that the server passed on unchecked.
//
// One user's object must not break a whole list or watch, so each such value is replaced with a
// placeholder string. The placeholder stays in anything that is derived from the object, and
// `write_request` refuses to send a body that contains it.
namespace kubeio::remote {

/// Like `parse_json`, but replaces each value that `parse_json` would reject with the placeholder.
[[nodiscard]] Result<Json> parse_reply(std::string_view text);
/// Whether the text contains the placeholder.
[[nodiscard]] bool has_unparsable_value(std::string_view text);

}  // namespace kubeio::remote
