#pragma once

#include <string>

#include "core/api/aliases.hpp"

// The overriders that are JSON Patches: `plaintext` and `fieldOverrider`. A failure may leave the
// document partly patched.
namespace core {

/// Applies `operations`. Each has an `operator`, a `value`, and a JSON pointer in `path`.
[[nodiscard]] Result<> apply_patch(Json& document, const Json& operations);

/// Applies one `fieldOverrider` entry, which patches the JSON or YAML text in a string field of the
/// object.
[[nodiscard]] Result<> override_field(Json& object, const Json& overrider);

/// The string at a JSON pointer, or null if there is no string there.
[[nodiscard]] std::string* string_at(Json& document, const std::string& pointer);

/// Escapes "<", ">" and "&" in JSON text, as Go's encoding/json does.
[[nodiscard]] std::string with_go_escapes(const std::string& json_text);

}  // namespace core
