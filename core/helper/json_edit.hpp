#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

#include "core/api/aliases.hpp"

// JSON edits that never throw, whatever shape an override or a Lua script has given the object. A
// path is dot-separated, as in kubeio/json/json.hpp.
namespace core {

/// Returns the JSON object at the path. A value at or along the path that is missing or is not an
/// object is replaced by an empty object.
Json& object_at(Json& json, std::string_view path);
void erase_at(Json& json, std::string_view path, std::initializer_list<const char*> keys);
/// Copies the field `key` of the object at `path`. Does nothing if `from` lacks that field.
void copy_at(Json& to, const Json& from, std::string_view path, const char* key);

/// Returns an object with only the listed fields of `from`.
[[nodiscard]] Json pick(const Json& from, std::initializer_list<const char*> keys);
/// Removes the fields that are null, at any depth.
[[nodiscard]] Json without_nulls(Json json);
[[nodiscard]] bool is_same_but_for_nulls(const Json& a, const Json& b);
/// Removes, at any depth, the fields that Go treats as unset: null, false, 0 and empty values.
[[nodiscard]] Json without_zeros(Json json);

}  // namespace core
