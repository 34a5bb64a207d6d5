#pragma once

#include <cstddef>
#include <string>
#include <string_view>

// Makes text safe to print. Text from a server may contain anything, including terminal escape
// sequences.
namespace commands {

/// Escapes control characters other than newlines and tabs in the form `\u001b`, which keeps JSON
/// valid. Replaces bytes that are not UTF-8 with U+FFFD.
[[nodiscard]] std::string printable(std::string_view text);
/// Like `printable`, but also replaces newlines and tabs with spaces.
[[nodiscard]] std::string printable_line(std::string_view text);

/// The number of characters in UTF-8 text.
[[nodiscard]] std::size_t text_width(std::string_view text);
/// Truncates text to `width` characters. Truncated text ends in an ellipsis.
[[nodiscard]] std::string shortened(std::string_view text, std::size_t width);

}  // namespace commands
