#pragma once

#include <string>

// Converts the bytes of a text file to UTF-8 with Unix line endings.
namespace kubeio {

struct DecodedText {
  /// The text has no byte order mark, and every kind of line ending is a line feed.
  std::string utf8;
  /// False if the input has a NUL or an invalid byte sequence. `utf8` then ends just before it.
  bool is_valid_text = true;
};

/// Decodes UTF-8, or UTF-16 that starts with a byte order mark. Editors and shells write both.
[[nodiscard]] DecodedText decode_text(std::string bytes);

}  // namespace kubeio
