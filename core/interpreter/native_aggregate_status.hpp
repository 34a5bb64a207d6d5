#pragma once

#include <vector>

#include "core/api/aliases.hpp"

// AggregateStatus for Kubernetes' own kinds: combines the statuses that the members report into the
// template's status. Karmada's counterpart is its native interpreter's aggregatestatus.go.
namespace core::native {

/// Fields of a status, grouped by whether Go writes them when they are zero.
struct Counters {
  std::vector<const char*> omit_empty;
  std::vector<const char*> always;
};

struct StatusAggregation;
using Aggregator = void (*)(StatusAggregation&);

// These two functions return the template's new status, given a binding's `aggregatedStatus`.
[[nodiscard]] Json aggregate_workload(const Counters& counters, const Object& resource,
                                      const Json& reports, Time now);
[[nodiscard]] Json aggregate_with(Aggregator aggregator, const Object& resource,
                                  const Json& reports, Time now);

void aggregate_load_balancer(StatusAggregation& all);
void aggregate_service(StatusAggregation& all);
void aggregate_job(StatusAggregation& all);
void aggregate_cron_job(StatusAggregation& all);
void aggregate_pod(StatusAggregation& all);
void aggregate_volume(StatusAggregation& all);
void aggregate_claim(StatusAggregation& all);
void aggregate_disruption_budget(StatusAggregation& all);
void aggregate_autoscaler(StatusAggregation& all);

}  // namespace core::native
