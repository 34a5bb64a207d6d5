#pragma once

#include "core/api/binding.hpp"
#include "core/controllers/binding/job_progress.hpp"
#include "core/execution/overrides.hpp"
#include "core/execution/rule.hpp"
#include "core/execution/work_draft.hpp"

namespace core {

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
