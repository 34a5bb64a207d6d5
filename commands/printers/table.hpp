#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "kubeio/base/time.hpp"

namespace commands {

using Row = std::vector<std::string>;

/// Columns laid out as kubectl's are. No cell is empty, so that scripts can count fields.
class Table {
 public:
  /// A column is never narrower than in an earlier call, so that a watch's rows stay in line.
  [[nodiscard]] std::vector<std::string> lines(std::vector<Row> rows);

 private:
  std::vector<std::size_t> m_widths;
};

/// As in kubectl's AGE column: "90s", "5m3s", "3d2h".
[[nodiscard]] std::string age_text(kubeio::Duration age);
/// In one unit, rounded down: "23h". What is past is "<invalid>", as for kubectl.
[[nodiscard]] std::string remaining_text(kubeio::Duration remaining);

}  // namespace commands
