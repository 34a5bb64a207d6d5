#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "kubeio/base/error.hpp"

// Preserves the exact spelling of numbers and strings in JSON text that a library edits.
namespace kubeio {

/// Stores the numbers and strings of JSON text as they were written, while a library edits the
/// structure. The library would round `0.10000000000000000001`, and would change the spelling of
/// `1.10` and `"\u00e9"`.
class ScalarTable {
 public:
  /// Moves every number and string value into the table, and returns valid JSON text that has their
  /// indexes in their place. Keys are left alone.
  [[nodiscard]] Result<std::string> extract(std::string_view json_text);
  /// Reverses `extract`. Every number in `json_text` must be an index into the table.
  [[nodiscard]] std::string restore(std::string_view json_text) const;

 private:
  std::vector<std::string> m_scalars;
};

}  // namespace kubeio
