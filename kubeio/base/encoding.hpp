#pragma once

#include <string>

namespace kubeio {

struct DecodedText {
  std::string
      utf8;  ///< Without a byte order mark, and with a line feed for every kind of line end.
  bool is_whole = true;  ///< If not, `utf8` ends where the bytes stop being text.
};

/// A text file as any editor or shell saves it: UTF-8, or UTF-16 with a byte order mark.
[[nodiscard]] DecodedText decode_text(std::string bytes);

}  // namespace kubeio
