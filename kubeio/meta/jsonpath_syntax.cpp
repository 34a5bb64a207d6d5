#include "kubeio/meta/jsonpath_syntax.hpp"

#include <algorithm>
#include <cctype>

#include <fmt/core.h>

#include "kubeio/base/scan.hpp"
#include "kubeio/base/text.hpp"

namespace kubeio {
namespace {

using Kind = JsonPathStep::Kind;
using Step = JsonPathStep;
using Steps = JsonPathSteps;

constexpr auto k_none = std::string_view::npos;
constexpr std::size_t k_deepest_range = 32;

/// Finds the first character of `text` that is in `any` and is not escaped.
std::size_t find_unescaped(std::string_view text, std::string_view any, std::size_t from = 0) {
  for (std::size_t at = from; at < text.size(); at += text[at] == '\\' ? 2 : 1) {
    if (any.find(text[at]) != k_none) {
      return at;
    }
  }
  return k_none;
}

/// Finds the first character of `text` that is in `any` and is neither escaped nor in quotes.
std::size_t find_unquoted(std::string_view text, const std::string& any) {
  std::size_t at = find_unescaped(text, any + "\"'");
  while (at != k_none && any.find(text[at]) == k_none) {
    const auto close = find_unescaped(text, text.substr(at, 1), at + 1);
    at = close == k_none ? k_none : find_unescaped(text, any + "\"'", close + 1);
  }
  return at;
}

Step literal(Json value) {
  return {.kind = Kind::literal, .literal = std::move(value)};
}

Step take_field(std::string_view& text) {
  std::string name(take_prefix(text, find_unescaped(text, " \t\r\n.,[]$@{}")));
  if (name == "*") {
    return {.kind = Kind::wildcard};
  }
  std::erase(name, '\\');
  return {.kind = Kind::field, .text = name};
}

/// Parses a quoted string by translating Go's escapes to JSON's.
Result<Step> take_string(std::string_view& text) {
  const auto close = find_unescaped(text, text.substr(0, 1), 1);
  if (close == k_none) {
    return fail_usage("a quote is not closed");
  }
  const auto quoted = take_prefix(text, close + 1);
  const StringMap respelled{{"\\'", "'"},     {"\\a", "\\u0007"}, {"\\v", "\\u000b"},
                            {"\\x", "\\u00"}, {"\"", "\\\""},     {"\t", "\\t"}};
  std::string json;
  for (auto rest = quoted.substr(1, close - 1); !rest.empty();) {
    const std::string piece(take_prefix(rest, rest.front() == '\\' ? 2 : 1));
    json += respelled.contains(piece) ? respelled.at(piece) : piece;
  }
  auto value = parse_json("\"" + json + "\"");
  if (!value) {
    return fail_usage(fmt::format("{} is not a valid string", quoted));
  }
  return literal(std::move(*value));
}

Result<Step> take_constant(std::string_view& text) {
  const auto word = take_prefix(text, text.find(' '));
  auto value = parse_json(word.substr(word.starts_with('+') ? 1 : 0));
  if (!value || !(value->is_number() || value->is_boolean())) {
    return fail_usage(fmt::format("\"{}\" is not understood; a field starts with a dot", word));
  }
  return literal(std::move(*value));
}

Result<Steps> parse_steps(std::string_view text);

Result<Step> take_filter(std::string_view& text) {
  take_prefix(text, 3);
  const auto close = find_unquoted(text, ")");
  if (close == k_none || !text.substr(close).starts_with(")]")) {
    return fail_usage("a filter does not end with )]");
  }
  auto test = take_prefix(text, close + 2).substr(0, close);
  std::vector<std::string_view> sides{take_prefix(test, find_unquoted(test, "!<>="))};
  Step filter{.kind = Kind::filter,
              .text = std::string(take_prefix(test, test.find_first_not_of("!<>=")))};
  if (!contains({"", "==", "!=", "<", "<=", ">", ">="}, filter.text)) {
    return fail_usage(fmt::format("a filter has the unknown operator {}", filter.text));
  }
  if (!filter.text.empty()) {
    sides.push_back(test);
  }
  for (const auto side : sides) {
    auto steps = trim(side).empty() ? fail_usage("a filter lacks an operand") : parse_steps(side);
    if (!steps) {
      return fail(steps.error());
    }
    filter.operands.push_back(std::move(*steps));
  }
  return filter;
}

/// Parses one subscript: `'key'`, `*`, `2` or `1:5:2`.
Result<Steps> parse_subscript(std::string_view text) {
  if (text.size() >= 2 && text.starts_with('\'') && text.ends_with('\'')) {
    return parse_steps("." + std::string(text.substr(1, text.size() - 2)));
  }
  const auto parts = split(text == "*" ? ":" : text, ':');
  std::vector<std::optional<std::int64_t>> numbers;
  bool valid = !parts.empty() && parts.size() <= 3;
  for (const auto& part : parts) {
    const auto number = parse_number<std::int32_t>(part);
    valid = valid && (part.empty() || number);
    numbers.emplace_back(number);
  }
  numbers.resize(3);
  if (!valid || numbers[2].value_or(1) <= 0) {
    return fail_usage(
        fmt::format("[{}] is not an index, a forward slice or a key in single quotes", text));
  }
  return Steps{{.kind = parts.size() == 1 ? Kind::index : Kind::slice,
                .start = numbers[0],
                .end = numbers[1],
                .stride = numbers[2].value_or(1)}};
}

Result<Step> take_subscripts(std::string_view& text) {
  const auto close = text.find(']');
  if (close == k_none || close == 1) {
    return fail_usage("a [ must be followed by an index and a ]");
  }
  Step step{.kind = Kind::alternatives};
  for (const auto& part : split(take_prefix(text, close + 1).substr(1, close - 1), ',')) {
    auto steps = parse_subscript(trim(part));
    if (!steps) {
      return fail(steps.error());
    }
    step.operands.push_back(std::move(*steps));
  }
  return step;
}

Result<Step> take_step(std::string_view& text) {
  if (text.starts_with("[?(")) {
    return take_filter(text);
  }
  switch (text.front()) {
    case '.':
      take_prefix(text, 1);
      return take_field(text);
    case '[':
      return take_subscripts(text);
    case '"':
    case '\'':
      return take_string(text);
    default:
      return take_constant(text);
  }
}

Result<Steps> parse_steps(std::string_view text) {
  Steps steps;
  // In kubectl, `$` means the current value just as `@` does, even inside a range.
  while (take_prefix(text, text.find_first_not_of(" \t$@")), !text.empty()) {
    if (text.starts_with("..")) {
      steps.push_back({.kind = Kind::descent});
      const bool named = text.size() > 2 &&
                         (std::isalnum(static_cast<unsigned char>(text[2])) != 0 || text[2] == '_');
      take_prefix(text, named ? 1 : 2);
      continue;
    }
    auto step = take_step(text);
    if (!step) {
      return fail(step.error());
    }
    steps.push_back(std::move(*step));
  }
  return steps;
}

/// Parses actions up to the `{end}` that closes the current range. As in kubectl, the end of the
/// text also closes a range.
Result<std::vector<JsonPathAction>> take_actions(std::string_view& text, std::size_t depth) {
  std::vector<JsonPathAction> actions;
  while (!text.empty()) {
    if (!text.starts_with('{')) {
      actions.push_back({.path = {literal(std::string(take_prefix(text, text.find('{'))))}});
      continue;
    }
    const auto close = find_unquoted(text, "}");
    if (close == k_none) {
      return fail_usage("a { or a quote is not closed");
    }
    auto inside = trim(take_prefix(text, close + 1).substr(1, close - 1));
    if (inside == "end") {
      return depth > 0 ? Result<std::vector<JsonPathAction>>(actions)
                       : fail_usage("{end} has no {range}");
    }
    const bool is_range = inside.substr(0, inside.find_first_of(" \t.[$@")) == "range";
    auto path = parse_steps(inside.substr(is_range ? std::string_view("range").size() : 0));
    if (!path) {
      return fail(path.error());
    }
    actions.push_back({.path = std::move(*path), .is_range = is_range});
    if (is_range) {
      auto body = depth < k_deepest_range ? take_actions(text, depth + 1)
                                          : fail_usage("too many ranges are nested");
      if (!body) {
        return body;
      }
      actions.back().body = std::move(*body);
    }
  }
  return actions;
}

}  // namespace

Result<std::vector<JsonPathAction>> parse_jsonpath_actions(std::string_view text) {
  return take_actions(text, 0);
}

}  // namespace kubeio
