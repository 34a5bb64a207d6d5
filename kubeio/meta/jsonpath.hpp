#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "kubeio/base/error.hpp"
#include "kubeio/json/json.hpp"

namespace kubeio {

struct JsonPathAction;

/// A template in kubectl's dialect of JSONPath: `{range .items[*]}{.metadata.name}{"\n"}{end}`.
class JsonPath {
 public:
  enum class Missing { skip, fail };
  using Values = std::vector<const Json*>;

  /// Errors are of the usage kind.
  [[nodiscard]] static Result<JsonPath> parse(std::string_view text);
  /// One path, as in a custom column: the braces and the first dot may be left out.
  [[nodiscard]] static Result<JsonPath> parse_path(std::string_view text);

  /// What each action and each piece of text gives, in order. It points into `root` and into this.
  [[nodiscard]] Result<std::vector<Values>> find(const Json& root, Missing missing) const;
  /// All that `find` gives, with spaces between the values of one action.
  [[nodiscard]] Result<std::string> render(const Json& root, Missing missing) const;

 private:
  std::shared_ptr<const std::vector<JsonPathAction>> m_actions;
};

/// A string without quotes, and anything else as JSON.
[[nodiscard]] std::string plain_text(const Json& value);

}  // namespace kubeio
