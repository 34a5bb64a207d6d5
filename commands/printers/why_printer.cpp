#include "commands/printers/why_printer.hpp"

#include <array>
#include <map>

#include <fmt/core.h>

#include "commands/printers/sanitize.hpp"
#include "core/operations/doctor/finding.hpp"
#include "kubeio/base/text.hpp"

namespace commands {
namespace {

using core::ClusterResult;
using core::Explanation;

/// With more clusters than this, the clusters without a Work are grouped by reason, one line each.
constexpr std::size_t k_max_clusters_drawn = 20;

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

const char* outcome_name(ClusterResult::Outcome outcome) {
  constexpr std::array k_names{"chosen", "leaving", "eligible", "refused"};
  return k_names.at(static_cast<std::size_t>(outcome));
}

const char* state_name(Explanation::State state) {
  constexpr std::array k_names{"present", "deleting", "removed"};
  return k_names.at(static_cast<std::size_t>(state));
}

std::string clock_text(kubeio::Time time, kubeio::Time now) {
  return time > now ? "in " + core::time_span(time - now) : core::time_span(now - time) + " ago";
}

void add_cluster_result(const ClusterResult& result, kubeio::Time now, Branch& parent) {
  Branch& branch = parent.add(fmt::format(
      "cluster {}: {}{}", result.cluster, outcome_name(result.outcome),
      result.replicas
          ? ", " + kubeio::counted(static_cast<std::size_t>(*result.replicas), "replica")
          : ""));
  if (result.work_state.empty()) {
    branch.text +=
        (result.outcome == ClusterResult::Outcome::eligible ? ", but assigned no replicas: "
                                                            : ": ") +
        result.reason;
    return;
  }
  branch.add("filters: " + result.reason);
  for (const std::string& applied : result.overrides) {
    branch.add("override: " + applied);
  }
  branch.add((result.work.empty() ? "Work" : result.work) + ": " + result.work_state);
  branch.add("health: " + result.health);
  if (result.tolerated_until) {
    branch.add(*result.tolerated_until > now
                   ? "eviction: a NoExecute taint is tolerated for another " +
                         core::time_span(*result.tolerated_until - now)
                   : "eviction: a NoExecute taint is not tolerated, but no eviction has started");
  }
  if (const auto& eviction = result.eviction) {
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

void add_cluster_results(const Explanation& explanation, Branch& parent) {
  std::map<std::string, std::vector<std::string>> alike;
  for (const ClusterResult& result : explanation.cluster_results) {
    if (explanation.cluster_results.size() > k_max_clusters_drawn && result.work_state.empty()) {
      alike[fmt::format("{}: {}", outcome_name(result.outcome), result.reason)].push_back(
          result.cluster);
    } else {
      add_cluster_result(result, explanation.now, parent);
    }
  }
  for (const auto& [verdict, names] : alike) {
    parent.add(fmt::format("clusters {}: {}", kubeio::first_few(names), verdict));
  }
}

Branch& add_binding_branch(const Explanation& explanation, Branch& root) {
  Branch& branch = root.add(explanation.binding);
  if (explanation.replicas > 0) {
    branch.text += fmt::format(
        ": {}, {}", kubeio::counted(static_cast<std::size_t>(explanation.replicas), "replica"),
        explanation.strategy);
  }
  if (explanation.scheduled && explanation.scheduled->status != "True") {
    branch.add(fmt::format("not scheduled ({}): {}", explanation.scheduled->reason,
                           explanation.scheduled->message));
  }
  if (!explanation.required_by.empty()) {
    branch.add("a dependency of " + kubeio::first_few(explanation.required_by));
  }
  return branch;
}

kubeio::Json time_or_null(const std::optional<kubeio::Time>& time) {
  return time ? kubeio::Json(kubeio::format_time(*time)) : kubeio::Json();
}

kubeio::Json cluster_result_json(const ClusterResult& result) {
  kubeio::Json json = {
      {"name", result.cluster},
      {"outcome", outcome_name(result.outcome)},
      {"reason", result.reason},
      {"replicas", result.replicas ? kubeio::Json(*result.replicas) : kubeio::Json()},
      {"overrides", result.overrides},
      {"work", result.work},
      {"workState", result.work_state},
      {"health", result.health},
      {"toleratedUntil", time_or_null(result.tolerated_until)},
      {"eviction", nullptr}};
  if (const auto& eviction = result.eviction) {
    json["eviction"] = {{"reason", eviction->reason},
                        {"purgeMode", eviction->purge_mode},
                        {"started", time_or_null(eviction->started)},
                        {"deadline", time_or_null(eviction->deadline)},
                        {"outlook", eviction->outlook}};
  }
  return json;
}

}  // namespace

std::vector<std::string> explanation_lines(const Explanation& explanation) {
  Branch root;
  if (!explanation.remark.empty()) {
    root.add(explanation.remark);
  }
  for (const core::PolicyResult& policy : explanation.policies) {
    Branch& parent = policy.won ? root : root.branches.back();
    parent.add(fmt::format("{}: {}: {}", policy.name, policy.won ? "won" : "lost", policy.reason));
  }
  if (explanation.binding.empty() && !explanation.policies.empty()) {
    root.add("the object has no binding");
  }
  add_cluster_results(explanation,
                      explanation.binding.empty() ? root : add_binding_branch(explanation, root));
  if (!explanation.history.empty()) {
    Branch& history = root.add("history");
    for (const core::EventSummary& event : explanation.history) {
      history.add(fmt::format("{}: {}: {}", clock_text(event.at, explanation.now), event.reason,
                              event.message));
    }
  }
  for (const kubeio::Error& gap : explanation.gaps) {
    root.add(fmt::format("unknown: {}: {}", gap.object, gap.cause));
  }
  std::vector<std::string> lines{printable_line(describe(explanation.ref))};
  if (explanation.state != Explanation::State::present) {
    lines.front() += fmt::format(": {}", state_name(explanation.state));
  }
  draw_branches(root, "", lines);
  return lines;
}

kubeio::Object explanation_fields(const Explanation& explanation) {
  using kubeio::Json;
  Json json = {{"object",
                {{"apiVersion", explanation.ref.type.api_version},
                 {"kind", explanation.ref.type.kind},
                 {"namespace", explanation.ref.ns},
                 {"name", explanation.ref.name}}},
               {"state", state_name(explanation.state)},
               {"remark", explanation.remark},
               {"binding", nullptr}};
  json["policies"] = json["clusters"] = json["history"] = Json::array();
  for (const core::PolicyResult& policy : explanation.policies) {
    json["policies"].push_back(
        {{"name", policy.name}, {"won", policy.won}, {"reason", policy.reason}});
  }
  if (!explanation.binding.empty()) {
    const core::Condition scheduled = explanation.scheduled.value_or(core::Condition());
    json["binding"] = {
        {"name", explanation.binding},      {"replicas", explanation.replicas},
        {"strategy", explanation.strategy}, {"scheduled", scheduled.status == "True"},
        {"message", scheduled.message},     {"requiredBy", explanation.required_by}};
  }
  for (const ClusterResult& result : explanation.cluster_results) {
    json["clusters"].push_back(cluster_result_json(result));
  }
  for (const core::EventSummary& event : explanation.history) {
    json["history"].push_back({{"time", kubeio::format_time(event.at)},
                               {"reason", event.reason},
                               {"message", event.message}});
  }
  return kubeio::Object(std::move(json));
}

}  // namespace commands
