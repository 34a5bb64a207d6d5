#pragma once

#include <memory>
#include <string>

#include "core/api/aliases.hpp"
#include "kubeio/yaml/yaml.hpp"

// A value that `interpret` has read from a file, with the positions that its errors point to.
namespace core {

struct InputValue {
  Json json;
  std::string file;
  std::shared_ptr<const std::string> file_text;    ///< As UTF-8 with line feeds.
  std::shared_ptr<const kubeio::YamlLines> lines;  ///< Those of the value's YAML document.
  std::string path;  ///< Where the value is in that document. Empty for the whole document.

  /// The item at `index` of this list, or of the list under `key`.
  [[nodiscard]] InputValue item(const std::string& key, std::size_t index) const;

  /// "FILE:LINE" of a field, or of the value itself.
  [[nodiscard]] std::string position(const std::string& field = "") const;
  /// "FILE:LINE" of a line of the text in a field, counted from 1. It is the field's own position
  /// unless the text is written as a block, with `|` or `>`.
  [[nodiscard]] std::string position_in_text(const std::string& field, int line) const;
};

}  // namespace core
