#pragma once

#include <string>

#include "kubeio/meta/object.hpp"

// The headings and cells that `-L` and `--show-labels` add to a table.
namespace commands {

/// A column's name in upper case.
[[nodiscard]] std::string column_heading(std::string name);
/// TIER for `example.com/tier`.
[[nodiscard]] std::string label_heading(const std::string& key);
/// "a=1,b=2".
[[nodiscard]] std::string all_labels(const kubeio::Object& object);

}  // namespace commands
