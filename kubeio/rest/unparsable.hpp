#pragma once

#include <string_view>

#include "kubeio/json/json.hpp"

// A server stores values that we cannot read: nested too deeply, or numbers and strings that it
// passed on unchecked. One user's object must not cost us its whole list or watch, so each such
// value is read as a mark. The mark follows the value into every copy, and is never written.
namespace kubeio::remote {

/// `parse_json`, with a string in the place of each value that it would refuse.
[[nodiscard]] Result<Json> parse_reply(std::string_view text);
[[nodiscard]] bool holds_unread_value(std::string_view text);

}  // namespace kubeio::remote
