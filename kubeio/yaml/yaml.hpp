#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "kubeio/base/error.hpp"
#include "kubeio/json/json.hpp"

// Parses and writes YAML, with the same scalar types as Kubernetes' Go tools.
namespace kubeio {

/// The line number of each key and list item, indexed by a path such as `clusters.0.name`.
using YamlLines = std::map<std::string, int>;

/// Returns the first document that is not empty, or a JSON null if there is none. JSON text is
/// accepted too. An error is a usage error that gives the line number and does not quote the text.
[[nodiscard]] Result<Json> parse_yaml(std::string_view text);
[[nodiscard]] Result<Json> parse_yaml(std::string_view text, YamlLines& lines);
/// Returns every document that is not empty.
[[nodiscard]] Result<std::vector<Json>> parse_yaml_documents(std::string_view text);
/// Writes block-style YAML with yaml-cpp. A string that would be read as another type is quoted.
[[nodiscard]] std::string to_yaml(const Json& json);

}  // namespace kubeio
