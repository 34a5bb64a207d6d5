#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "kubeio/base/error.hpp"
#include "kubeio/json/json.hpp"

// YAML that is to be written again. Readers disagree on what `no`, `0644` or `12:30` mean, and JSON
// can hold neither tags nor every number, so these are kept as text behind a byte that no UTF-8
// text has. Such a value is for editing and writing only.
namespace kubeio {

/// Begins a string or a key that was unquoted, and that some reader takes for another type.
inline constexpr char k_plain_mark = '\xFF';
/// Begins the only key of an object that stands for a tagged value: `{MARK "!Ref": "name"}`.
inline constexpr char k_tag_mark = '\xFE';

/// Every document that is not empty, with aliases and merges expanded.
[[nodiscard]] Result<std::vector<Json>> parse_yaml_verbatim(std::string_view text);

/// Whether a reader of YAML 1.1 or 1.2 takes the text for something other than a string, if it has
/// no quotes.
[[nodiscard]] bool is_typed_without_quotes(std::string_view text);

[[nodiscard]] inline bool is_tagged(const Json& json) {
  return json.is_object() && json.size() == 1 && json.begin().key().starts_with(k_tag_mark);
}

}  // namespace kubeio
