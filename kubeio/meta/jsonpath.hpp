#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "kubeio/base/error.hpp"
#include "kubeio/json/json.hpp"

// Evaluates kubectl's JSONPath templates, for the `jsonpath` and `custom-columns` output formats.
namespace kubeio {

struct JsonPathAction;

/// A template in kubectl's dialect of JSONPath: `{range .items[*]}{.metadata.name}{"\n"}{end}`.
class JsonPath {
 public:
  enum class Missing { skip, fail };
  using Values = std::vector<const Json*>;

  /// Parses a template. Errors are usage errors.
  [[nodiscard]] static Result<JsonPath> parse(std::string_view text);
  /// Parses a single path, as in a custom column. The braces and the first dot may be left out.
  [[nodiscard]] static Result<JsonPath> parse_path(std::string_view text);

  /// Returns the values of each `{...}` action and each piece of literal text, in order. The
  /// pointers point into `root` and into this `JsonPath`, so both must outlive the result.
  [[nodiscard]] Result<std::vector<Values>> find(const Json& root, Missing missing) const;
  /// Prints the result of `find`, with spaces between the values of one action.
  [[nodiscard]] Result<std::string> render(const Json& root, Missing missing) const;

 private:
  std::shared_ptr<const std::vector<JsonPathAction>> m_actions;
};

/// Prints a string without quotes, and any other value as JSON.
[[nodiscard]] std::string plain_text(const Json& value);

}  // namespace kubeio
