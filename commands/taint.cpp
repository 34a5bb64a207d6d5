#include "core/controllers/cluster/taint.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "commands/util/completers.hpp"
#include "commands/util/options.hpp"
#include "commands/util/parallel.hpp"
#include "kubeio/base/text.hpp"

namespace commands {
namespace {

constexpr const char* k_taint_usage = "write: taint cluster NAME... KEY[=VALUE]:EFFECT...";

struct TaintRequest {
  std::vector<std::string> clusters;
  core::TaintChanges changes;
};

bool is_taint_word(const std::string& word) {
  return word.find_first_of("=:") != std::string::npos || word.ends_with('-');
}

Result<TaintRequest> read_taint_request(const Arguments& args) {
  const auto& words = args.positional;
  const std::string type = kubeio::lower_case(words.front());
  if (type != "cluster" && type != "clusters") {
    return fail_usage(fmt::format("only clusters can be tainted, and not \"{}\"", words.front()),
                      k_taint_usage);
  }
  const auto taints = std::find_if(words.begin(), words.end(), is_taint_word);
  if (const auto stray = std::find_if_not(taints, words.end(), is_taint_word);
      stray != words.end()) {
    return fail_usage(
        fmt::format("\"{}\" is not a taint; every name comes before the taints", *stray),
        k_taint_usage);
  }
  if (taints == words.end() || taints == words.begin() + 1) {
    return fail_usage(taints == words.end() ? "no taint is given" : "no cluster is named",
                      k_taint_usage);
  }
  TaintRequest request;
  for (auto name = words.begin() + 1; name != taints; ++name) {
    if (const auto valid = check_cluster_name(*name); !valid) {
      return fail(valid.error());
    }
    if (!kubeio::contains(request.clusters, *name)) {
      request.clusters.push_back(*name);
    }
  }
  return core::parse_taint_changes({taints, words.end()}).map([&](core::TaintChanges changes) {
    request.changes = std::move(changes);
    request.changes.overwrites = args.flag("overwrite");
    return request;
  });
}

/// Returns the word that karmadactl prints for these changes.
const char* taint_result(const core::TaintChanges& changes) {
  if (changes.overwrites || (!changes.added.empty() && !changes.removed.empty())) {
    return "modified";
  }
  return changes.added.empty() ? "untainted" : "tainted";
}

Result<Report> run_taint(Context& context) {
  const auto request = read_taint_request(context.args);
  const auto control_plane = request ? connect_control_plane(context) : fail(request.error());
  if (!control_plane) {
    return fail(control_plane.error());
  }
  std::vector<core::Job> jobs;
  jobs.reserve(request->clusters.size());
  for (const std::string& name : request->clusters) {
    jobs.push_back(core::taint_job(name, request->changes));
  }
  const auto outcomes = context.driver().run(std::move(jobs));

  Report report;
  auto clusters = kubeio::Json::array();
  for (std::size_t i = 0; i < outcomes.size(); ++i) {
    const core::Outcome& outcome = outcomes[i];
    append_outcome(report.outcome, outcome);
    const char* result = outcome.errors.empty() ? taint_result(request->changes) : "failed";
    clusters.push_back({{"cluster", request->clusters[i]}, {"result", result}});
    if (outcome.errors.empty()) {
      report.lines.push_back(fmt::format("cluster/{} {}{}", request->clusters[i], result,
                                         context.args.flag("dry-run") ? " (dry run)" : ""));
    }
  }
  report.fields = kubeio::Object(kubeio::Json{{"clusters", clusters}});
  return report;
}

}  // namespace

Command taint_command() {
  return {.name = "taint",
          .arguments = "cluster NAME... TAINT...",
          .min_arguments = 1,
          .max_arguments = k_any_number,
          .summary = "Add taints to members, or remove them",
          .description =
              "KEY[=VALUE]:EFFECT adds a taint, KEY:EFFECT- removes it, and KEY- removes every "
              "taint with that key. NoSchedule keeps new workloads off the member, unless they "
              "tolerate the taint.\n\n"
              "NoExecute also evicts existing workloads, if failover is enabled on the control "
              "plane. Karmada's own controllers then evict even a workload that no other cluster "
              "can take, which `drain` never does.",
          .examples = {{"Reserve a member", "taint cluster edge-1 dedicated=gpu:NoSchedule"},
                       {"Remove that taint", "taint cluster edge-1 dedicated:NoSchedule-"},
                       {"Remove every taint of a key from two members",
                        "taint clusters edge-1 edge-2 dedicated-"}},
          .flags = {karmada_context_flag(),
                    bool_flag("overwrite", "Replace a taint that has the same key and effect"),
                    dry_run_flag()},
          .complete = kind_and_member_names("cluster"),
          .run = run_taint};
}

}  // namespace commands
