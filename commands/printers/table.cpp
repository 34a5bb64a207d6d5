#include "commands/printers/table.hpp"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "commands/printers/sanitize.hpp"

namespace commands {
namespace {

using namespace std::chrono_literals;
using kubeio::Duration;

struct Unit {
  Duration length;
  char symbol;
};

constexpr Duration k_day = 24h;
constexpr Duration k_year = 365 * k_day;
constexpr std::array<Unit, 5> k_units{
    {{1s, 's'}, {1min, 'm'}, {1h, 'h'}, {k_day, 'd'}, {k_year, 'y'}}};

/// Durations shorter than `below` are written in `k_units[unit]`. With `with_rest`, the remainder
/// follows in the next smaller unit.
struct Scale {
  Duration below;
  std::size_t unit;
  bool with_rest = false;
};

std::string scaled(Duration duration, std::initializer_list<Scale> scales) {
  if (duration <= -2s) {  // As in kubectl, up to 2 s of clock skew is tolerated.
    return "<invalid>";
  }
  duration = std::max(duration, Duration::zero());
  const auto* found = std::find_if(scales.begin(), scales.end(),
                                   [&](const Scale& scale) { return duration < scale.below; });
  const Scale scale = found != scales.end() ? *found : Scale{.unit = k_units.size() - 1};
  const Unit unit = k_units.at(scale.unit);
  std::string text = fmt::format("{}{}", duration / unit.length, unit.symbol);
  if (scale.with_rest) {
    const Unit smaller = k_units.at(scale.unit - 1);
    const auto rest = duration % unit.length / smaller.length;
    text += rest == 0 ? "" : fmt::format("{}{}", rest, smaller.symbol);
  }
  return text;
}

}  // namespace

std::vector<std::string> Table::lines(std::vector<Row> rows) {
  constexpr std::size_t k_least_width = 6;
  constexpr std::size_t k_gap = 3;
  for (auto& row : rows) {
    m_widths.resize(std::max(m_widths.size(), row.size()), k_least_width);
    for (std::size_t i = 0; i < row.size(); ++i) {
      row[i] = row[i].empty() ? "<none>" : printable_line(row[i]);
      m_widths[i] = std::max(m_widths[i], text_width(row[i]) + k_gap);
    }
  }
  std::vector<std::string> lines;
  for (const auto& row : rows) {
    std::string& line = lines.emplace_back();
    for (std::size_t i = 0; i < row.size(); ++i) {
      line += row[i] + std::string(i + 1 < row.size() ? m_widths[i] - text_width(row[i]) : 0, ' ');
    }
  }
  return lines;
}

std::string age_text(Duration age) {
  return scaled(age, {{2min, 0},
                      {10min, 1, true},
                      {3h, 1},
                      {8h, 2, true},
                      {48h, 2},
                      {8 * k_day, 3, true},
                      {2 * k_year, 3},
                      {8 * k_year, 4, true}});
}

std::string remaining_text(Duration remaining) {
  return scaled(remaining, {{1min, 0}, {1h, 1}, {k_day, 2}, {k_year, 3}});
}

}  // namespace commands
