#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "kubeio/base/error.hpp"

namespace kubeio {

/// Holds the numbers and strings of JSON text as they were written, while a library edits the rest.
/// A library would round `0.10000000000000000001`, and respell `1.10` and `"\u00e9"`.
class ScalarTable {
 public:
  /// Valid JSON in which each number and each string but the keys is an index into the table.
  [[nodiscard]] Result<std::string> extract(std::string_view json_text);
  /// Puts them back into JSON text whose numbers are all such indexes.
  [[nodiscard]] std::string restore(std::string_view json_text) const;

 private:
  std::vector<std::string> m_scalars;
};

}  // namespace kubeio
