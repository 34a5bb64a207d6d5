#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

#include "core/api/aliases.hpp"

// Edits that never throw, whatever shape an override or a script has given to an object. Paths are
// those of kubeio/json/json.hpp.
namespace core {

/// The object at the path. Whatever else is there, or on the way, is replaced by an empty one.
Json& object_at(Json& json, std::string_view path);
/// Sets a member of an object or a null. An empty text erases it.
void set_text(Json& object, std::string_view key, std::string_view text);
void erase_at(Json& json, std::string_view path, std::initializer_list<const char*> keys);
/// Does nothing if `from` has no such value.
void copy_at(Json& to, const Json& from, std::string_view path, const char* key);

[[nodiscard]] Json pick(const Json& from, std::initializer_list<const char*> keys);
/// Without the fields that are null, at any depth.
[[nodiscard]] Json without_nulls(Json json);
[[nodiscard]] bool is_same_but_for_nulls(const Json& a, const Json& b);
/// Without the fields that Go reads as unset: null, false, 0 and what is empty.
[[nodiscard]] Json without_zeros(Json json);

}  // namespace core
