#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "kubeio/base/time.hpp"

// Tables and durations, formatted as kubectl formats them.
namespace commands {

using Row = std::vector<std::string>;

/// Aligns columns as kubectl does. An empty cell is printed as "<none>", so that scripts can count
/// fields.
class Table {
 public:
  /// A column is never narrower than in an earlier call, so that the rows of a watch stay aligned.
  [[nodiscard]] std::vector<std::string> lines(std::vector<Row> rows);

 private:
  std::vector<std::size_t> m_widths;
};

/// As in kubectl's AGE column: "90s", "5m3s", "3d2h".
[[nodiscard]] std::string age_text(kubeio::Duration age);
/// Formats a duration in one unit, rounded down: "23h". A negative duration is "<invalid>", as in
/// kubectl.
[[nodiscard]] std::string remaining_text(kubeio::Duration remaining);

}  // namespace commands
