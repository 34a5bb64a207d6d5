#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "kubeio/base/error.hpp"
#include "kubeio/meta/object.hpp"

// The parsed form of a JsonPath.
namespace kubeio {

/// Turns a list of values into the next.
struct JsonPathStep {
  enum class Kind { literal, field, wildcard, descent, index, slice, alternatives, filter };

  Kind kind = Kind::field;
  std::string text;  ///< A field's name, or a filter's operator: none, if it tests for presence.
  Object literal;
  std::optional<std::int64_t> start;  ///< Also the index.
  std::optional<std::int64_t> end;
  std::int64_t stride = 1;
  std::vector<std::vector<JsonPathStep>> operands;  ///< The alternatives, or a filter's sides.
};

using JsonPathSteps = std::vector<JsonPathStep>;

struct JsonPathAction {
  JsonPathSteps path;
  bool is_range = false;
  std::vector<JsonPathAction> body;
};

[[nodiscard]] Result<std::vector<JsonPathAction>> parse_jsonpath_actions(std::string_view text);

}  // namespace kubeio
