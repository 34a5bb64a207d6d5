#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "core/api/binding.hpp"
#include "core/runtime/plan.hpp"

// A Job's completions are immutable on a member, and what has finished must not run again. So the
// Works of a Job depend on those that it already has, and on the parts that have finished.
namespace core {

/// Empty for any other kind.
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

[[nodiscard]] JobProgress read_job_progress(const Binding& binding, const Object& resource_template,
                                            const Objects& works);

}  // namespace core
