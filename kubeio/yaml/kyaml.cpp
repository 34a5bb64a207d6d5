#include "kubeio/yaml/kyaml.hpp"

#include <algorithm>
#include <cctype>

#include "kubeio/base/text.hpp"
#include "kubeio/yaml/quoting.hpp"

namespace kubeio {
namespace {

std::string key_text(const std::string& key) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '_' || c == '-' || c == '.' || c == '/';
  };
  const bool bare = !key.empty() && std::isalpha(static_cast<unsigned char>(key.front())) != 0 &&
                    std::all_of(key.begin(), key.end(), is_plain) &&
                    !is_typed_without_quotes(lower_case(key));
  return bare ? key : to_text(key);
}

std::string flow(const Json& value, const std::string& indent) {
  if (!value.is_structured() || value.empty()) {
    return to_text(value);
  }
  const std::string inner = indent + "  ";
  std::vector<std::string> parts;
  const auto is_structured = [](const Json& item) { return item.is_structured(); };
  if (value.is_array() && std::all_of(value.begin(), value.end(), is_structured)) {
    for (const auto& item : value) {
      parts.push_back(flow(item, indent));
    }
    return "[" + join(parts, ", ") + "]";
  }
  for (auto item = value.begin(); item != value.end(); ++item) {
    parts.push_back(inner + (value.is_object() ? key_text(item.key()) + ": " : "") +
                    flow(*item, inner) + ",\n");
  }
  const std::string body = "\n" + join(parts, "") + indent;
  return value.is_object() ? "{" + body + "}" : "[" + body + "]";
}

}  // namespace

std::string to_kyaml(const Json& json) {
  return "---\n" + flow(json, "") + "\n";
}

}  // namespace kubeio
