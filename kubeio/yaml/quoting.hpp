#pragma once

#include <string_view>

// Decides which strings need quotes in YAML. Every writer in this folder uses this rule.
namespace kubeio {

/// Whether a YAML 1.1 or 1.2 parser would read the unquoted text as something other than a string.
[[nodiscard]] bool is_typed_without_quotes(std::string_view text);
/// Whether a parser would read part of the unquoted text as syntax, such as `: ` or a leading `*`.
/// The text must not be empty.
[[nodiscard]] bool has_indicator(std::string_view text);

}  // namespace kubeio
