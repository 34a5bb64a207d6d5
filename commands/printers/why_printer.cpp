#include "commands/printers/why_printer.hpp"

#include <map>

#include <fmt/core.h>

#include "commands/printers/sanitize.hpp"
#include "core/operations/doctor/finding.hpp"
#include "kubeio/base/text.hpp"

namespace commands {
namespace {

using core::Trail;
using core::TrailStop;

/// With more clusters than this, the clusters without a Work are grouped by reason, one line each.
constexpr std::size_t k_stops_drawn = 20;

struct Branch {
  std::string text;
  std::vector<Branch> branches;

  Branch& add(std::string line) { return branches.emplace_back(Branch{std::move(line)}); }
};

void draw_branches(const Branch& parent, const std::string& indent,
                   std::vector<std::string>& lines) {
  for (const Branch& branch : parent.branches) {
    const bool is_last = &branch == &parent.branches.back();
    lines.push_back(indent + (is_last ? "└─ " : "├─ ") + printable_line(branch.text));
    draw_branches(branch, indent + (is_last ? "   " : "│  "), lines);
  }
}

const char* outcome_name(TrailStop::Outcome outcome) {
  constexpr std::array k_names{"chosen", "leaving", "eligible", "refused"};
  return k_names.at(static_cast<std::size_t>(outcome));
}

std::string clock_text(kubeio::Time time, kubeio::Time now) {
  return time > now ? "in " + core::time_span(time - now) : core::time_span(now - time) + " ago";
}

void add_stop(const TrailStop& stop, kubeio::Time now, Branch& parent) {
  Branch& branch = parent.add(fmt::format(
      "cluster {}: {}{}", stop.cluster, outcome_name(stop.outcome),
      stop.replicas ? ", " + kubeio::counted(static_cast<std::size_t>(*stop.replicas), "replica")
                    : ""));
  if (stop.work_state.empty()) {
    branch.text +=
        (stop.outcome == TrailStop::Outcome::eligible ? ", but assigned no replicas: " : ": ") +
        stop.reason;
    return;
  }
  branch.add("filters: " + stop.reason);
  for (const std::string& applied : stop.overrides) {
    branch.add("override: " + applied);
  }
  branch.add((stop.work.empty() ? "Work" : stop.work) + ": " + stop.work_state);
  branch.add("health: " + stop.health);
  if (stop.tolerated_until) {
    branch.add(*stop.tolerated_until > now
                   ? "eviction: a NoExecute taint is tolerated for another " +
                         core::time_span(*stop.tolerated_until - now)
                   : "eviction: a NoExecute taint is not tolerated, but no eviction has started");
  }
  if (const auto& eviction = stop.eviction) {
    Branch& clock =
        branch.add(fmt::format("eviction: {} ({})", eviction->reason, eviction->purge_mode));
    if (eviction->started) {
      clock.add("started " + clock_text(*eviction->started, now));
    }
    if (eviction->deadline) {
      clock.add((*eviction->deadline > now ? "times out " : "timed out ") +
                clock_text(*eviction->deadline, now));
    }
    clock.add(eviction->outlook);
  }
}

void add_stops(const Trail& trail, Branch& parent) {
  std::map<std::string, std::vector<std::string>> alike;
  for (const TrailStop& stop : trail.stops) {
    if (trail.stops.size() > k_stops_drawn && stop.work_state.empty()) {
      alike[fmt::format("{}: {}", outcome_name(stop.outcome), stop.reason)].push_back(stop.cluster);
    } else {
      add_stop(stop, trail.now, parent);
    }
  }
  for (const auto& [verdict, names] : alike) {
    parent.add(fmt::format("clusters {}: {}", kubeio::first_few(names), verdict));
  }
}

Branch& add_binding_branch(const Trail& trail, Branch& root) {
  Branch& branch = root.add(trail.binding);
  if (trail.replicas > 0) {
    branch.text += fmt::format(": {}, {}",
                               kubeio::counted(static_cast<std::size_t>(trail.replicas), "replica"),
                               trail.strategy);
  }
  if (trail.scheduled && trail.scheduled->status != "True") {
    branch.add(
        fmt::format("not scheduled ({}): {}", trail.scheduled->reason, trail.scheduled->message));
  }
  if (!trail.required_by.empty()) {
    branch.add("a dependency of " + kubeio::first_few(trail.required_by));
  }
  return branch;
}

kubeio::Json time_or_null(const std::optional<kubeio::Time>& time) {
  return time ? kubeio::Json(kubeio::format_time(*time)) : kubeio::Json();
}

kubeio::Json stop_json(const TrailStop& stop) {
  kubeio::Json json = {{"name", stop.cluster},
                       {"outcome", outcome_name(stop.outcome)},
                       {"reason", stop.reason},
                       {"replicas", stop.replicas ? kubeio::Json(*stop.replicas) : kubeio::Json()},
                       {"overrides", stop.overrides},
                       {"work", stop.work},
                       {"workState", stop.work_state},
                       {"health", stop.health},
                       {"toleratedUntil", time_or_null(stop.tolerated_until)},
                       {"eviction", nullptr}};
  if (const auto& eviction = stop.eviction) {
    json["eviction"] = {{"reason", eviction->reason},
                        {"purgeMode", eviction->purge_mode},
                        {"started", time_or_null(eviction->started)},
                        {"deadline", time_or_null(eviction->deadline)},
                        {"outlook", eviction->outlook}};
  }
  return json;
}

}  // namespace

std::vector<std::string> trail_lines(const Trail& trail) {
  Branch root;
  if (!trail.remark.empty()) {
    root.add(trail.remark);
  }
  for (const core::TrailPolicy& policy : trail.policies) {
    Branch& parent = policy.won ? root : root.branches.back();
    parent.add(fmt::format("{}: {}: {}", policy.name, policy.won ? "won" : "lost", policy.reason));
  }
  if (trail.binding.empty() && !trail.policies.empty()) {
    root.add("the object has no binding");
  }
  add_stops(trail, trail.binding.empty() ? root : add_binding_branch(trail, root));
  if (!trail.history.empty()) {
    Branch& history = root.add("history");
    for (const core::TrailRecord& record : trail.history) {
      history.add(fmt::format("{}: {}: {}", clock_text(record.at, trail.now), record.reason,
                              record.message));
    }
  }
  for (const kubeio::Error& gap : trail.gaps) {
    root.add(fmt::format("unknown: {}: {}", gap.object, gap.cause));
  }
  std::vector<std::string> lines{
      printable_line(describe(trail.ref) + (trail.state == "present" ? "" : ": " + trail.state))};
  draw_branches(root, "", lines);
  return lines;
}

kubeio::Object trail_fields(const Trail& trail) {
  using kubeio::Json;
  Json json = {{"object",
                {{"apiVersion", trail.ref.type.api_version},
                 {"kind", trail.ref.type.kind},
                 {"namespace", trail.ref.ns},
                 {"name", trail.ref.name}}},
               {"state", trail.state},
               {"remark", trail.remark},
               {"binding", nullptr}};
  json["policies"] = json["clusters"] = json["history"] = Json::array();
  for (const core::TrailPolicy& policy : trail.policies) {
    json["policies"].push_back(
        {{"name", policy.name}, {"won", policy.won}, {"reason", policy.reason}});
  }
  if (!trail.binding.empty()) {
    const core::Condition scheduled = trail.scheduled.value_or(core::Condition());
    json["binding"] = {{"name", trail.binding},        {"replicas", trail.replicas},
                       {"strategy", trail.strategy},   {"scheduled", scheduled.status == "True"},
                       {"message", scheduled.message}, {"requiredBy", trail.required_by}};
  }
  for (const TrailStop& stop : trail.stops) {
    json["clusters"].push_back(stop_json(stop));
  }
  for (const core::TrailRecord& record : trail.history) {
    json["history"].push_back({{"time", kubeio::format_time(record.at)},
                               {"reason", record.reason},
                               {"message", record.message}});
  }
  return kubeio::Object(std::move(json));
}

}  // namespace commands
