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

}  // namespace

std::vector<std::string> forecast_lines(const Forecast& stock, const Forecast& ours, bool all) {
  std::map<std::int64_t, std::pair<Forecast, Forecast>> moments;
  for (const OutageEvent& event : stock) {
    moments[second_of(event)].first.push_back(event);
  }
  for (const OutageEvent& event : ours) {
    moments[second_of(event)].second.push_back(event);
  }
  std::vector<std::array<std::string, 3>> rows{{"TIME", "STOCK KARMADA", "MUSTERCTL"}};
  const auto add_rows = [&](const std::string& time, ForecastCells left, ForecastCells right) {
    left.resize(std::max(left.size(), right.size()));
    right.resize(left.size());
    for (std::size_t i = 0; i < left.size(); ++i) {
      rows.push_back({i == 0 ? time : "", left[i], right[i]});
    }
  };
  for (const auto& [second, events] : moments) {
    add_rows("+" + kubeio::format_duration(std::chrono::seconds(second)),
             moment_cells(events.first, all), moment_cells(events.second, all));
  }
  add_rows("total", total_cells(stock), total_cells(ours));

  // `Table` is not used here, because it prints an empty cell as <none>.
  std::array<std::size_t, 2> widths{};
  for (const auto& row : rows) {
    widths = {std::max(widths[0], row[0].size()), std::max(widths[1], row[1].size())};
  }
  std::vector<std::string> lines;
  for (const auto& [time, left, right] : rows) {
    std::string line = fmt::format("{:{}}  {:{}} | {}", time, widths[0], left, widths[1], right);
    line.erase(line.find_last_not_of(' ') + 1);
    lines.push_back(std::move(line));
  }
  add_harm_lines("stock Karmada", stock, lines);
  add_harm_lines("musterctl", ours, lines);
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
