#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "kubeio/base/error.hpp"
#include "kubeio/json/value.hpp"

// Parses and prints JSON, and reads fields by path. The readers never throw, whatever a server
// sent: a field that is missing or has the wrong type reads as empty. A path is a list of keys
// joined by dots, and the empty path means the value itself.
namespace kubeio {

using StringMap = std::map<std::string, std::string>;

/// Returns the value at `path`, or a JSON null if there is none.
[[nodiscard]] const Json& at(const Json& json, std::string_view path);
/// Whether `path` holds a value other than null.
[[nodiscard]] bool has(const Json& json, std::string_view path);
[[nodiscard]] const std::string& text_at(const Json& json, std::string_view path);
[[nodiscard]] std::int64_t integer_at(const Json& json, std::string_view path,
                                      std::int64_t fallback = 0);
[[nodiscard]] bool flag_at(const Json& json, std::string_view path);
[[nodiscard]] std::vector<const Json*> items_at(const Json& json, std::string_view path);
[[nodiscard]] std::vector<std::string> texts_at(const Json& json, std::string_view path);
[[nodiscard]] StringMap map_at(const Json& json, std::string_view path);
/// Whether `map_at` returns the same map for both values. For example, a null equals an empty map.
[[nodiscard]] bool is_same_map(const Json& a, const Json& b);

/// The deepest nesting that the parser accepts. Code that walks a value may recurse this far, and
/// deeper nesting could overflow its stack.
inline constexpr int k_max_json_depth = 500;

/// Parses JSON text and interns the result (see `Json::intern`).
[[nodiscard]] Result<Json> parse_json(std::string_view text);
/// Prints JSON on one line, unless `indent` is given. Invalid UTF-8 is replaced by U+FFFD.
[[nodiscard]] std::string to_text(const Json& json, int indent = -1);
/// Removes and returns the string or number at the start of `text`, or else its first character.
/// The text must not be empty, but need not be valid JSON.
[[nodiscard]] std::string_view take_json_token(std::string_view& text);

}  // namespace kubeio
