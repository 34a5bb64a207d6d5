#pragma once

#include <string>
#include <vector>

#include "core/engine/plan/plan.hpp"
#include "core/interpreter/script.hpp"
#include "core/operations/interpret/input.hpp"

// Validates a ResourceInterpreterCustomization from a file, and words the errors of its scripts.
namespace core {

/// What keeps the value from being a valid customization, apart from the content of its scripts.
[[nodiscard]] std::vector<Error> validate_customization(const InputValue& value);

/// The API version and the kind that a customization targets, separated by a space.
[[nodiscard]] std::string customization_target(const Json& customization);

/// A script of a valid customization, and the place in a file that it came from.
struct FileScript {
  const InputValue* value;
  Script script;

  /// Makes an error of `script` name the file, the line, the operation and the customization.
  [[nodiscard]] Error located(const Error& error) const;
  /// Warns of each library function that the script uses and Karmada's Lua lacks.
  [[nodiscard]] std::vector<Note> portability_warnings() const;
  /// Warns that this script is not used, because `winner` has the same target and operation.
  [[nodiscard]] Note conflict_warning(const FileScript& winner) const;
};

}  // namespace core
