#pragma once

#include <string_view>
#include <vector>

#include "kubeio/base/error.hpp"
#include "kubeio/json/json.hpp"

// Parses YAML that will be edited and written back, without changing what its scalars mean.
//
// YAML parsers disagree on what `no`, `0644` or `12:30` mean, and JSON can hold neither tags nor
// every number. Such scalars and tags are therefore kept as text, prefixed with a marker byte that
// cannot occur in UTF-8. Use the result only for editing and for `to_go_yaml`.
namespace kubeio {

/// Prefixes a string or key that was unquoted, and that some parser would not read as a string.
inline constexpr char k_plain_mark = '\xFF';
/// A tagged value is held as an object with one key, which is this byte followed by the tag:
/// `{MARK "!Ref": "name"}`.
inline constexpr char k_tag_mark = '\xFE';

/// Returns every document that is not empty, with aliases and merge keys expanded.
[[nodiscard]] Result<std::vector<Json>> parse_yaml_verbatim(std::string_view text);

[[nodiscard]] inline bool is_tagged(const Json& json) {
  return json.is_object() && json.size() == 1 && json.begin().key().starts_with(k_tag_mark);
}

}  // namespace kubeio
