#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "kubeio/yaml/yaml.hpp"

// Parses YAML documents together with their line numbers, for errors that point into a file.
namespace kubeio {

struct LocatedDocument {
  Json json;
  YamlLines lines;
};

/// Returns every document that is not empty.
[[nodiscard]] Result<std::vector<LocatedDocument>> parse_located_yaml(std::string_view text);

/// The line of `path`, or else of its nearest parent that has one, or else the document's first.
/// Returns 0 if no line is known.
[[nodiscard]] int line_of(const YamlLines& lines, std::string path);

}  // namespace kubeio
