#include "kubeio/meta/jsonpath.hpp"

#include <fmt/core.h>

#include "kubeio/meta/jsonpath_syntax.hpp"

namespace kubeio {
namespace {

using Kind = JsonPathStep::Kind;
using Missing = JsonPath::Missing;
using Step = JsonPathStep;
using Values = JsonPath::Values;

Result<Values> evaluate_path(const JsonPathSteps& path, Values values, Missing missing);

void add_children(const Json& value, Values& found) {
  if (value.is_structured()) {
    for (const auto& child : value) {
      found.push_back(&child);
    }
  }
}

/// Adds the value and everything nested in it. As in kubectl, empty values, numbers and booleans
/// are left out.
void add_descendants(const Json& value, Values& found) {
  if (value.is_string() ? !plain_text(value).empty() : value.is_structured() && !value.empty()) {
    found.push_back(&value);
  }
  Values children;
  add_children(value, children);
  for (const Json* child : children) {
    add_descendants(*child, found);
  }
}

Result<> add_slice(const Step& step, const Json& array, Values& found) {
  const auto size = static_cast<std::int64_t>(array.size());
  const auto position = [&](std::int64_t index) { return index < 0 ? index + size : index; };
  const auto start = position(step.start.value_or(0));
  const auto end = step.kind == Kind::index ? start + 1 : position(step.end.value_or(size));
  if (start != end && (start < 0 || start > end || end > size)) {
    return fail(
        {.cause = fmt::format("an index is out of bounds for an array of length {}", size)});
  }
  for (auto index = start; index < end; index += step.stride) {
    found.push_back(&array[index]);
  }
  return {};
}

Result<bool> compare(const Json& left, const std::string& relation, const Json& right) {
  const bool ordered =
      (left.is_number() && right.is_number()) || (left.is_string() && right.is_string());
  const bool equality = relation == "==" || relation == "!=";
  if (!ordered && !(equality && left.is_boolean() && right.is_boolean())) {
    return fail({.cause = fmt::format("a filter cannot compare {} {} {}", left.type_name(),
                                      relation, right.type_name())});
  }
  if (left == right) {
    return relation != "!=" && relation.ends_with('=');
  }
  const bool is_less =
      left.is_string() ? left.text() < right.text() : left.number() < right.number();
  return relation == "!=" || relation.starts_with(is_less ? '<' : '>');
}

Result<bool> passes(const Step& filter, const Json& item, Missing missing) {
  if (filter.text.empty()) {
    const auto values = evaluate_path(filter.operands.front(), {&item}, Missing::skip);
    return values && !values->empty();
  }
  Values sides;
  for (const auto& operand : filter.operands) {
    const auto values = evaluate_path(operand, {&item}, missing);
    if (!values) {
      return fail(values.error());
    }
    if (values->size() > 1) {
      return fail({.cause = "a filter can compare only one value at a time"});
    }
    if (values->empty()) {
      return false;
    }
    sides.push_back(values->front());
  }
  return compare(*sides[0], filter.text, *sides[1]);
}

Result<> add_items(const Step& step, const Json& array, Missing missing, Values& found) {
  if (array.is_null()) {
    return {};
  }
  if (!array.is_array()) {
    return fail(
        {.cause = fmt::format("an index or a filter needs an array, and found this type: {}",
                              array.type_name())});
  }
  if (step.kind != Kind::filter) {
    return add_slice(step, array, found);
  }
  for (const auto& item : array) {
    const auto passed = passes(step, item, missing);
    if (!passed) {
      return fail(passed.error());
    }
    if (*passed) {
      found.push_back(&item);
    }
  }
  return {};
}

Result<> add_matches(const Step& step, const Json& value, Missing missing, Values& found) {
  switch (step.kind) {
    case Kind::literal:
      found.push_back(&step.literal);
      return {};
    case Kind::field:
      if (value.contains(step.text)) {
        found.push_back(&value[step.text]);
      }
      return {};
    case Kind::wildcard:
      add_children(value, found);
      return {};
    case Kind::descent:
      add_descendants(value, found);
      return {};
    default:
      return add_items(step, value, missing, found);
  }
}

Result<Values> apply_step(const Step& step, const Values& values, Missing missing) {
  Values found;
  if (step.kind == Kind::alternatives) {
    for (const auto& alternative : step.operands) {
      auto more = evaluate_path(alternative, values, missing);
      if (!more) {
        return more;
      }
      found.insert(found.end(), more->begin(), more->end());
    }
    return found;
  }
  for (const Json* value : values) {
    if (auto added = add_matches(step, *value, missing, found); !added) {
      return fail(added.error());
    }
  }
  if (step.kind == Kind::field && found.empty() && !values.empty() && missing == Missing::fail) {
    return fail({.cause = fmt::format("the field \"{}\" is not found", step.text)});
  }
  return found;
}

Result<Values> evaluate_path(const JsonPathSteps& path, Values values, Missing missing) {
  for (const auto& step : path) {
    auto next = apply_step(step, values, missing);
    if (!next) {
      return next;
    }
    values = std::move(*next);
  }
  return values;
}

Result<> run(const std::vector<JsonPathAction>& actions, const Json& current, Missing missing,
             std::vector<Values>& results) {
  for (const auto& action : actions) {
    const auto values = evaluate_path(action.path, {&current}, missing);
    if (!values) {
      return fail(values.error());
    }
    if (!action.is_range) {
      results.push_back(*values);
      continue;
    }
    for (const Json* value : *values) {
      if (auto done = run(action.body, *value, missing, results); !done) {
        return done;
      }
    }
  }
  return {};
}

}  // namespace

Result<JsonPath> JsonPath::parse(std::string_view text) {
  auto actions = parse_jsonpath_actions(text);
  if (!actions) {
    actions.error().object = fmt::format("JSONPath {}", text);
    return fail(actions.error());
  }
  JsonPath path;
  path.m_actions = std::make_shared<const std::vector<JsonPathAction>>(std::move(*actions));
  return path;
}

Result<JsonPath> JsonPath::parse_path(std::string_view text) {
  auto path = text.starts_with('{') && text.ends_with('}') ? text.substr(1, text.size() - 2) : text;
  path.remove_prefix(path.starts_with('.') ? 1 : 0);
  if (path.empty() || path.find_first_of("{}") != std::string_view::npos) {
    return fail_usage(fmt::format("\"{}\" is not a single path, such as .metadata.name", text));
  }
  return parse(fmt::format("{{.{}}}", path));
}

Result<std::vector<Values>> JsonPath::find(const Json& root, Missing missing) const {
  std::vector<Values> results;
  if (auto done = run(*m_actions, root, missing, results); !done) {
    done.error().object = "JSONPath";
    return fail(done.error());
  }
  return results;
}

Result<std::string> JsonPath::render(const Json& root, Missing missing) const {
  const auto results = find(root, missing);
  if (!results) {
    return fail(results.error());
  }
  std::string text;
  for (const auto& values : *results) {
    for (std::size_t i = 0; i < values.size(); ++i) {
      text += (i == 0 ? "" : " ") + plain_text(*values[i]);
    }
  }
  return text;
}

std::string plain_text(const Json& value) {
  return value.is_string() ? value.text() : to_text(value);
}

}  // namespace kubeio
