#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace kubeio {

/// The parts between separators, empty ones too. An empty text has no parts.
[[nodiscard]] std::vector<std::string> split(std::string_view text, char separator);
[[nodiscard]] std::string join(const std::vector<std::string>& parts, std::string_view separator);
[[nodiscard]] std::string_view trim(std::string_view text);
[[nodiscard]] std::string lower_case(std::string_view text);
[[nodiscard]] bool contains(const std::vector<std::string>& items, std::string_view item);

/// "1 Work", "3 Works".
[[nodiscard]] std::string counted(std::size_t count, std::string_view noun);
/// The first few items, then how many more there are: "a, b, c and 4 more".
[[nodiscard]] std::string first_few(const std::vector<std::string>& items);
/// One word of a POSIX shell command, quoted only where it needs to be.
[[nodiscard]] std::string shell_word(std::string_view word);

[[nodiscard]] std::string encode_base64(std::string_view bytes);
/// Line breaks are skipped. Anything else outside the alphabet, or wrong padding, gives nothing.
[[nodiscard]] std::optional<std::string> decode_base64(std::string_view text);

}  // namespace kubeio
