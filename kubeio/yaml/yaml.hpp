#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "kubeio/base/error.hpp"
#include "kubeio/json/json.hpp"

namespace kubeio {

/// The line of each key and list item, by its path: `clusters.0.name`.
using YamlLines = std::map<std::string, int>;

/// The first document that is not empty, or a null, typed as Kubernetes' Go tools type it. JSON is
/// YAML too. An error is of the usage kind, gives the line, and does not quote the text.
[[nodiscard]] Result<Json> parse_yaml(std::string_view text);
[[nodiscard]] Result<Json> parse_yaml(std::string_view text, YamlLines& lines);
/// Every document that is not empty.
[[nodiscard]] Result<std::vector<Json>> parse_yaml_documents(std::string_view text);
/// Block style. A string that would read as another type is quoted.
[[nodiscard]] std::string to_yaml(const Json& json);

}  // namespace kubeio
