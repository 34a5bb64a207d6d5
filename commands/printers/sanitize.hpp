#pragma once

#include <cstddef>
#include <string>
#include <string_view>

// Text from a server may hold anything, terminal commands included.
namespace commands {

/// Control characters other than line feeds and tabs become `\u001b` and the like, which keeps JSON
/// valid. Bytes that are not UTF-8 become U+FFFD.
[[nodiscard]] std::string printable(std::string_view text);
/// The same, with spaces for line feeds and tabs.
[[nodiscard]] std::string printable_line(std::string_view text);

/// The number of characters in UTF-8 text.
[[nodiscard]] std::size_t text_width(std::string_view text);
/// At most `width` characters, of which the last is an ellipsis if any were cut.
[[nodiscard]] std::string shortened(std::string_view text, std::size_t width);

}  // namespace commands
