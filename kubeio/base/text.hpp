#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// String helpers: splitting and joining, plurals and lists for messages, shell quoting and base64.
namespace kubeio {

/// Splits at every separator, and keeps empty parts. An empty text has no parts.
[[nodiscard]] std::vector<std::string> split(std::string_view text, char separator);
[[nodiscard]] std::string join(const std::vector<std::string>& parts, std::string_view separator);
[[nodiscard]] std::string_view trim(std::string_view text);
[[nodiscard]] std::string lower_case(std::string_view text);
[[nodiscard]] bool contains(const std::vector<std::string>& items, std::string_view item);

/// Formats a count with its noun: "1 Work", "3 Works".
[[nodiscard]] std::string counted(std::size_t count, std::string_view noun);
/// Lists the first five items and counts the rest: "a, b, c, d, e and 4 more".
[[nodiscard]] std::string first_few(const std::vector<std::string>& items);
/// Formats one argument of a POSIX shell command, with quotes only if it needs them.
[[nodiscard]] std::string shell_word(std::string_view word);

[[nodiscard]] std::string encode_base64(std::string_view bytes);
/// Skips line breaks. Returns nullopt for any other character outside the base64 alphabet, or for
/// wrong padding.
[[nodiscard]] std::optional<std::string> decode_base64(std::string_view text);

}  // namespace kubeio
