#include "kubeio/meta/selector.hpp"

#include <algorithm>
#include <cstdint>

#include <fmt/core.h>

#include "kubeio/base/scan.hpp"
#include "kubeio/base/text.hpp"
#include "kubeio/meta/validation.hpp"

namespace kubeio {
namespace {

using Operator = Selector::Operator;
using Requirement = Selector::Requirement;

bool is_met(const Requirement& requirement, const Json& labels) {
  const Json* label = labels.find(requirement.key);
  if (label == nullptr) {
    return requirement.op == Operator::not_in || requirement.op == Operator::does_not_exist;
  }
  switch (requirement.op) {
    case Operator::in:
      return contains(requirement.values, label->text());
    case Operator::not_in:
      return !contains(requirement.values, label->text());
    case Operator::exists:
      return true;
    case Operator::does_not_exist:
      return false;
    case Operator::greater:
    case Operator::less:
      break;
  }
  const auto value = parse_number<std::int64_t>(label->text());
  const auto bound = parse_number<std::int64_t>(join(requirement.values, ","));
  return value && bound &&
         (requirement.op == Operator::greater ? *value > *bound : *value < *bound);
}

Result<> add(Selector& selector, const Result<Requirement>& requirement) {
  if (!requirement) {
    return fail(requirement.error());
  }
  if (auto checked = check_label_key("the label key", requirement->key); !checked) {
    return checked;
  }
  for (const auto& value : requirement->values) {
    if (auto checked = check_label_value("the label value", value); !checked) {
      return checked;
    }
  }
  selector.requirements.push_back(*requirement);
  return {};
}

/// Reads a selector in command-line syntax from left to right, skipping spaces.
class Scanner {
 public:
  explicit Scanner(std::string_view text) : m_rest(trim(text)) {}

  [[nodiscard]] bool at_end() const { return m_rest.empty(); }
  [[nodiscard]] bool at(std::string_view symbol) const { return m_rest.starts_with(symbol); }

  bool take(std::string_view symbol) {
    const bool found = at(symbol);
    skip(found ? symbol.size() : 0);
    return found;
  }

  /// Returns an empty string if an operator, punctuation or the end of the text comes next.
  std::string take_word() {
    std::string word(m_rest.substr(0, m_rest.find_first_of(" \t\r\n\v\f=!<>(),")));
    skip(word.size());
    return word;
  }

  [[nodiscard]] tl::unexpected<Error> expected(std::string_view what) const {
    return fail_usage(at_end() ? fmt::format("expected {} at the end", what)
                               : fmt::format(R"(expected {} before "{}")", what, m_rest));
  }

 private:
  void skip(std::size_t count) { m_rest = trim(m_rest.substr(count)); }

  std::string_view m_rest;
};

Result<Requirement> scan_set(Scanner& scanner, const std::string& key) {
  const Scanner start = scanner;
  const auto word = scanner.take_word();
  if (word != "in" && word != "notin") {
    return start.expected("one of =, !=, <, >, in and notin");
  }
  if (!scanner.take("(")) {
    return scanner.expected("'('");
  }
  Requirement requirement{.key = key, .op = word == "in" ? Operator::in : Operator::not_in};
  do {
    requirement.values.push_back(scanner.take_word());
  } while (scanner.take(","));
  if (!scanner.take(")")) {
    return scanner.expected("',' or ')'");
  }
  return requirement;
}

Result<Requirement> scan_requirement(Scanner& scanner) {
  const bool negated = scanner.take("!");
  const auto key = scanner.take_word();
  if (key.empty()) {
    return scanner.expected("a label key");
  }
  if (negated || scanner.at_end() || scanner.at(",")) {
    return Requirement{key, negated ? Operator::does_not_exist : Operator::exists};
  }
  if (scanner.take("==") || scanner.take("=")) {
    return Requirement{key, Operator::in, {scanner.take_word()}};
  }
  if (scanner.take("!=")) {
    return Requirement{key, Operator::not_in, {scanner.take_word()}};
  }
  if (const bool greater = scanner.take(">"); greater || scanner.take("<")) {
    const Scanner start = scanner;
    const auto bound = scanner.take_word();
    if (!parse_number<std::int64_t>(bound)) {
      return start.expected("an integer");
    }
    return Requirement{key, greater ? Operator::greater : Operator::less, {bound}};
  }
  return scan_set(scanner, key);
}

Result<Selector> scan_selector(Scanner scanner) {
  Selector selector;
  if (scanner.at_end()) {
    return selector;
  }
  do {
    if (const auto added = add(selector, scan_requirement(scanner)); !added) {
      return fail(added.error());
    }
  } while (scanner.take(","));
  if (!scanner.at_end()) {
    return scanner.expected("','");
  }
  return selector;
}

/// Whether `json` is null, or is a map or list of the given type that holds only strings.
bool holds_strings(const Json& json, Json::Type type) {
  return json.is_null() ||
         (json.type() == type &&
          std::all_of(json.begin(), json.end(), [](const Json& item) { return item.is_string(); }));
}

Result<Requirement> read_expression(const Json& expression) {
  Requirement requirement{.key = text_at(expression, "key"),
                          .values = texts_at(expression, "values")};
  if (!holds_strings(at(expression, "values"), Json::Type::array)) {
    return fail_usage("the values of a selector's expression must be a list of strings");
  }
  const auto name = text_at(expression, "operator");
  const bool takes_values = name == "In" || name == "NotIn";
  if (takes_values) {
    requirement.op = name == "In" ? Operator::in : Operator::not_in;
  } else if (name == "Exists" || name == "DoesNotExist") {
    requirement.op = name == "Exists" ? Operator::exists : Operator::does_not_exist;
  } else {
    return fail_usage(
        fmt::format(R"(the operator "{}" is not one of In, NotIn, Exists and DoesNotExist)", name));
  }
  if (takes_values == requirement.values.empty()) {
    return fail_usage(fmt::format(R"(the operator {} on "{}" {})", name, requirement.key,
                                  takes_values ? "needs values" : "takes no values"));
  }
  return requirement;
}

}  // namespace

bool Selector::matches(const Json& labels) const {
  return std::all_of(requirements.begin(), requirements.end(),
                     [&](const Requirement& requirement) { return is_met(requirement, labels); });
}

Result<Selector> parse_selector(std::string_view text) {
  auto selector = scan_selector(Scanner(text));
  if (!selector) {
    selector.error().cause =
        fmt::format(R"(in the selector "{}": {})", text, selector.error().cause);
    selector.error().next = "write the selector like this: 'tier=web,zone in (a,b),!canary'";
  }
  return selector;
}

Result<Selector> read_selector(const Json& selector) {
  if (selector.is_null()) {
    // `In` with no values matches nothing.
    return Selector{.requirements = {{.op = Operator::in}}};
  }
  // Without this check, a malformed selector would have no requirements and match everything.
  const Json& expressions = at(selector, "matchExpressions");
  if (!selector.is_object() || !holds_strings(at(selector, "matchLabels"), Json::Type::object) ||
      !(expressions.is_null() || expressions.is_array())) {
    return fail_usage(
        "a selector must have a map of strings as matchLabels, and a list as matchExpressions");
  }
  Selector result;
  for (const auto& [key, value] : map_at(selector, "matchLabels")) {
    if (const auto added = add(result, Requirement{key, Operator::in, {value}}); !added) {
      return fail(added.error());
    }
  }
  for (const Json& expression : expressions) {
    if (const auto added = add(result, read_expression(expression)); !added) {
      return fail(added.error());
    }
  }
  return result;
}

}  // namespace kubeio
