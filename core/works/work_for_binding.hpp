#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "core/api/binding.hpp"
#include "core/interpreter/rule.hpp"
#include "core/overrides/overrides.hpp"
#include "core/works/desired_work.hpp"

namespace core {

/// What a Job has finished so far, and what is left to run. Empty for any other kind.
struct JobProgress {
  /// By destination, for a divided Job.
  std::map<std::string, std::int64_t> completions;
  /// The destinations that get no new Work, since nothing is left for them to run.
  std::set<std::string> not_started;
  /// The completions that no part runs: their Work is gone, and no new cluster has taken them.
  std::int64_t unassigned = 0;
  /// Stand for the parts that have no Work, when the template's status is aggregated.
  Json missing_reports = Json::array();
  /// Notes on the binding which parts have finished, and which must be left to finish. It must be
  /// written before any Work is deleted.
  std::optional<Step> record;
};

/// All that a binding's Works are made from.
struct Sources {
  const Binding& binding;
  const ResourceType& type;
  const Object& resource;  ///< The template.
  const Rule& rule;
  const OverridePolicies& overrides;
  JobProgress job;
};

/// The Work for one of the binding's destinations, built in Karmada's order: replicas, overrides,
/// marks.
[[nodiscard]] Result<WorkDraft> draft_work(const Sources& sources, const Cluster& cluster);

}  // namespace core
