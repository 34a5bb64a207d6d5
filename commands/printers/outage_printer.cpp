#include "commands/printers/outage_printer.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include <fmt/core.h>

namespace commands {
namespace {

using core::OutageAction;
using core::OutageEvent;
using ForecastCells = std::vector<std::string>;

constexpr std::size_t k_objects_shown = 5;

struct ActionWords {
  const char* name;
  const char* heading;  ///< {0} is the cluster, and {1} the detail.
};

/// Indexed by `OutageAction`, so the order must match that enum.
constexpr auto k_action_words = std::to_array<ActionWords>({
    {"away", "{0} is away"},
    {"unready", "{0} is not Ready"},
    {"tainted", "{0} gets {1}"},
    {"back", "{0} is back"},
    {"ready", "{0} is Ready"},
    {"untainted", "{0} loses {1}"},
    {"evicted", "evicted from {0}:"},
    {"placed", "placed on {0}:"},
    {"held", "held where it is ({1}):"},
    {"cancelled", "eviction from {0} cancelled:"},
    {"marked", "marked for deletion on {0}:"},
    {"created", "created on {0}:"},
    {"healthy", "healthy on {0}:"},
    {"deleted", "DELETED on {0}:"},
    {"recreated", "RE-CREATED on {0}:"},
    {"abandoned", "left on {0}, no longer managed:"},
});

const ActionWords& words_of(const OutageEvent& event) {
  return k_action_words.at(static_cast<std::size_t>(event.action));
}

std::int64_t second_of(const OutageEvent& event) {
  return std::chrono::floor<std::chrono::seconds>(event.at).count();
}

/// Formats the events of one second. Objects with the same event are listed under one heading.
ForecastCells moment_cells(const Forecast& events, bool all) {
  std::vector<std::pair<std::string, Forecast>> groups;
  for (const OutageEvent& event : events) {
    const std::string heading =
        fmt::format(fmt::runtime(words_of(event).heading), event.cluster, event.detail);
    auto group = std::find_if(groups.begin(), groups.end(),
                              [&](const auto& one) { return one.first == heading; });
    if (group == groups.end()) {
      group = groups.insert(group, {heading, {}});
    }
    if (!event.object.empty()) {
      group->second.push_back(event);
    }
  }
  ForecastCells cells;
  for (auto& [heading, members] : groups) {
    cells.push_back(heading);
    std::sort(members.begin(), members.end(), [](const OutageEvent& a, const OutageEvent& b) {
      return a.harm.empty() != b.harm.empty() ? b.harm.empty() : a.object < b.object;
    });
    const std::size_t shown =
        all || members.size() <= k_objects_shown + 1 ? members.size() : k_objects_shown;
    for (std::size_t i = 0; i < shown; ++i) {
      const OutageEvent& event = members[i];
      const bool has_detail = !event.detail.empty() && event.action != OutageAction::held;
      cells.push_back((event.harm.empty() ? "  " : "! ") + event.object +
                      (has_detail ? " (" + event.detail + ")" : ""));
    }
    if (shown < members.size()) {
      cells.push_back(fmt::format("  and {} more", members.size() - shown));
    }
  }
  return cells;
}

/// Counts distinct objects. An object that is deleted twice, or on two members, counts once.
struct ForecastTotals {
  std::size_t evicted = 0;
  std::size_t deleted = 0;
  std::size_t recreated = 0;
  std::size_t harmed = 0;
};

ForecastTotals totals_of(const Forecast& forecast) {
  std::map<OutageAction, std::set<std::string>> objects;
  std::set<std::string> harmed;
  for (const OutageEvent& event : forecast) {
    objects[event.action].insert(event.object);
    if (!event.harm.empty()) {
      harmed.insert(event.object);
    }
  }
  return {objects[OutageAction::evicted].size(), objects[OutageAction::deleted].size(),
          objects[OutageAction::recreated].size(), harmed.size()};
}

ForecastCells total_cells(const Forecast& forecast) {
  const ForecastTotals totals = totals_of(forecast);
  return {fmt::format("{} evicted, {} deleted, {} re-created, {} harmed", totals.evicted,
                      totals.deleted, totals.recreated, totals.harmed)};
}

void add_harm_lines(const char* whose, const Forecast& forecast, std::vector<std::string>& lines) {
  std::set<std::string> harms;
  for (const OutageEvent& event : forecast) {
    if (!event.harm.empty()) {
      harms.insert(fmt::format("! {} on {}: {}", event.object, event.cluster, event.harm));
    }
  }
  if (!harms.empty()) {
    lines.insert(lines.end(),
                 {"", fmt::format("Deleted by {}, and cannot be re-created without harm:", whose)});
    lines.insert(lines.end(), harms.begin(), harms.end());
  }
}

/// `Table` is not used here, because it prints an empty cell as <none>.
std::vector<std::string> side_by_side(const std::vector<ForecastCells>& rows) {
  std::vector<std::size_t> widths(rows.front().size());
  for (const ForecastCells& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      widths[i] = std::max(widths[i], row[i].size());
    }
  }
  std::vector<std::string> lines;
  for (const ForecastCells& row : rows) {
    std::string line = fmt::format("{:{}}", row[0], widths[0]);
    for (std::size_t i = 1; i < row.size(); ++i) {
      line += fmt::format("{}{:{}}", i == 1 ? "  " : " | ", row[i], widths[i]);
    }
    line.erase(line.find_last_not_of(' ') + 1);
    lines.push_back(std::move(line));
  }
  return lines;
}

}  // namespace

std::vector<std::string> forecast_lines(const std::vector<ForecastColumn>& columns, bool all) {
  std::map<std::int64_t, std::vector<Forecast>> moments;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    for (const OutageEvent& event : columns[i].forecast) {
      moments.try_emplace(second_of(event), columns.size()).first->second[i].push_back(event);
    }
  }
  std::vector<ForecastCells> rows;
  const auto add_rows = [&](const std::string& time, const auto& cells_of) {
    const std::size_t first = rows.size();
    for (std::size_t i = 0; i < columns.size(); ++i) {
      const ForecastCells cells = cells_of(i);
      rows.resize(std::max(rows.size(), first + cells.size()), ForecastCells(columns.size() + 1));
      for (std::size_t row = 0; row < cells.size(); ++row) {
        rows[first + row][i + 1] = cells[row];
      }
    }
    rows[first][0] = time;
  };
  add_rows("TIME", [&](std::size_t i) { return ForecastCells{columns[i].heading}; });
  for (const auto& moment : moments) {
    add_rows("+" + kubeio::format_duration(std::chrono::seconds(moment.first)),
             [&](std::size_t i) { return moment_cells(moment.second[i], all); });
  }
  add_rows("total", [&](std::size_t i) { return total_cells(columns[i].forecast); });

  std::vector<std::string> lines = side_by_side(rows);
  for (const ForecastColumn& column : columns) {
    add_harm_lines(column.whose, column.forecast, lines);
  }
  return lines;
}

kubeio::Json forecast_json(const Forecast& forecast) {
  auto events = kubeio::Json::array();
  for (const OutageEvent& event : forecast) {
    events.push_back({{"seconds", second_of(event)},
                      {"action", words_of(event).name},
                      {"cluster", event.cluster},
                      {"object", event.object},
                      {"detail", event.detail},
                      {"harm", event.harm}});
  }
  const ForecastTotals totals = totals_of(forecast);
  return {{"events", std::move(events)},
          {"evicted", totals.evicted},
          {"deleted", totals.deleted},
          {"recreated", totals.recreated},
          {"harmed", totals.harmed}};
}

}  // namespace commands
