#include "kubeio/rest/unparsable.hpp"

#include "kubeio/pki/pki.hpp"

namespace kubeio::remote {
namespace {

/// The placeholder is random, so that no object can contain it by accident or on purpose.
const std::string& unparsable_placeholder() {
  static const std::string k_placeholder = "<unreadable value " + random_text(12) + ">";
  return k_placeholder;
}

bool is_unparsable(std::string_view token) {
  const bool is_number = token.front() == '-' || (token.front() >= '0' && token.front() <= '9');
  const bool is_string = token.front() == '"' && token.size() > 1 && token.back() == '"';
  return (is_number || is_string) && !parse_json(token);
}

std::string with_placeholders(std::string_view text) {
  const std::string placeholder = '"' + unparsable_placeholder() + '"';
  std::string marked;
  std::ptrdiff_t depth = 0;
  // The placeholder is longer than most values that it replaces, so the output is limited. A reply
  // that reaches the limit is cut short, and then fails to parse.
  const std::size_t most = 2 * text.size() + (std::size_t{64} << 20U);
  while (!text.empty() && marked.size() < most) {
    const std::string_view token = take_json_token(text);
    const bool opens = token == "{" || token == "[";
    depth += opens ? 1 : 0;
    if (depth <= k_max_json_depth) {
      marked += is_unparsable(token) ? placeholder : token;
    } else if (opens && depth == k_max_json_depth + 1) {
      marked += placeholder;
    }
    depth -= token == "}" || token == "]" ? 1 : 0;
  }
  return marked;
}

}  // namespace

Result<Json> parse_reply(std::string_view text) {
  auto json = parse_json(text);
  if (json) {
    return json;
  }
  return parse_json(with_placeholders(text));
}

bool has_unparsable_value(std::string_view text) {
  return text.find(unparsable_placeholder()) != std::string_view::npos;
}

}  // namespace kubeio::remote
