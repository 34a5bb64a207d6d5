#pragma once

#include <string>

#include "core/api/aliases.hpp"

// The overriders that are JSON Patches. A failure may leave the document half patched.
namespace core {

/// `operations` have an `operator`, a `value`, and a JSON pointer under `path_key`.
[[nodiscard]] Result<> apply_patch(Json& document, const Json& operations, const char* path_key);

/// A `fieldOverrider` entry: patches the JSON or YAML that a string in the object holds.
[[nodiscard]] Result<> override_field(Json& object, const Json& overrider);

/// The string at a JSON pointer, or null.
[[nodiscard]] std::string* string_at(Json& document, const std::string& pointer);

/// JSON text with the escapes that Go adds to it.
[[nodiscard]] std::string with_go_escapes(const std::string& json_text);

}  // namespace core
