#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "kubeio/base/error.hpp"
#include "kubeio/json/value.hpp"

// Readers that never throw, whatever a server sent. A path is keys joined by dots, and an empty one
// is the value itself. What is missing or has another type reads as empty.
namespace kubeio {

using StringMap = std::map<std::string, std::string>;

/// The value, or a null.
[[nodiscard]] const Json& at(const Json& json, std::string_view path);
/// Whether there is a value other than null.
[[nodiscard]] bool has(const Json& json, std::string_view path);
[[nodiscard]] const std::string& text_at(const Json& json, std::string_view path);
[[nodiscard]] std::int64_t integer_at(const Json& json, std::string_view path,
                                      std::int64_t fallback = 0);
[[nodiscard]] bool flag_at(const Json& json, std::string_view path);
[[nodiscard]] std::vector<const Json*> items_at(const Json& json, std::string_view path);
[[nodiscard]] std::vector<std::string> texts_at(const Json& json, std::string_view path);
[[nodiscard]] StringMap map_at(const Json& json, std::string_view path);
/// Whether `map_at` reads the two alike, as it does a null and an empty map.
[[nodiscard]] bool is_same_map(const Json& a, const Json& b);

/// The value is pooled. Refuses nesting deep enough to overflow the stack of code that walks the
/// value.
[[nodiscard]] Result<Json> parse_json(std::string_view text);
/// On one line, unless `indent` is given. Bad UTF-8 is replaced.
[[nodiscard]] std::string to_text(const Json& json, int indent = -1);

}  // namespace kubeio
