#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "kubeio/base/error.hpp"
#include "kubeio/json/json.hpp"

// The syntax tree of a `JsonPath` template, and its parser.
namespace kubeio {

/// One step of a path. It maps the values selected so far to a new list of values.
struct JsonPathStep {
  enum class Kind { literal, field, wildcard, descent, index, slice, alternatives, filter };

  Kind kind = Kind::field;
  /// A field's name, or a filter's operator. Empty for a filter that only tests for presence.
  std::string text;
  Json literal;
  std::optional<std::int64_t> start;  ///< The start of a slice, or the index for `Kind::index`.
  std::optional<std::int64_t> end;
  std::int64_t stride = 1;
  /// The alternatives of `[a,b]`, or the operands of a filter.
  std::vector<std::vector<JsonPathStep>> operands;
};

using JsonPathSteps = std::vector<JsonPathStep>;

struct JsonPathAction {
  JsonPathSteps path;
  bool is_range = false;
  std::vector<JsonPathAction> body;
};

[[nodiscard]] Result<std::vector<JsonPathAction>> parse_jsonpath_actions(std::string_view text);

}  // namespace kubeio
