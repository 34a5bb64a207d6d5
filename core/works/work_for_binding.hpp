#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "core/api/binding.hpp"
#include "core/interpreter/kind_interpreter.hpp"
#include "core/overrides/overrides.hpp"
#include "core/works/desired_work.hpp"

// Builds a binding's desired Work for one cluster, like ensureWork in Karmada's binding controller.
namespace core {

/// What a Job has completed and what is left to run. A "part" is the Job's member object in one
/// cluster. The struct is empty for any other kind.
struct JobProgress {
  /// Each destination's share of `spec.completions`, if the Job is divided.
  std::map<std::string, std::int64_t> completions;
  /// The destinations that get no new Work, because they have nothing left to run.
  std::set<std::string> not_started;
  /// The completions that no part is running: their Work is gone, and no other cluster has taken
  /// them over.
  std::int64_t unassigned = 0;
  /// Status items for the parts that have no Work. They are added when the template's status is
  /// aggregated.
  Json missing_statuses = Json::array();
  /// The step that annotates the binding with the parts that have finished and the parts that must
  /// be allowed to finish. It must succeed before any Work is deleted.
  std::optional<Step> annotate_binding;
};

/// Everything that a binding's Works are built from.
struct WorkInputs {
  const Binding& binding;
  const ResourceType& type;
  const Object& resource;  ///< The template.
  const Interpreter& interpreter;
  const OverridePolicies& overrides;
  JobProgress job;
};

/// Builds the Work for one of the binding's destinations. As in Karmada, the replicas are revised
/// first, then overrides are applied, and then labels and annotations are added.
[[nodiscard]] Result<DesiredWork> build_desired_work(const WorkInputs& inputs,
                                                     const Cluster& cluster);

}  // namespace core
