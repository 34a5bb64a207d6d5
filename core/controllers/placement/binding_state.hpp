#pragma once

#include "core/controllers/placement/failover.hpp"
#include "core/engine/cache/view.hpp"

// Reads the inputs of scheduling and failover for one binding: the Clusters, the binding's Works,
// and the scheduler's request.
namespace core {

/// The type of the condition that a binding has while a copy stays on a cluster that it should
/// leave.
inline constexpr const char* k_eviction_held_condition = "EvictionHeld";

/// Reads every Cluster. A change to a Cluster's resource summary does not trigger another
/// reconcile, because summaries change all the time and never move a workload that is already
/// scheduled.
[[nodiscard]] Required<Fleet> read_fleet(View& view);
/// Reads one Cluster in the same way. The result is never null.
[[nodiscard]] std::shared_ptr<const Observed<Cluster>> read_fleet_member(View& view,
                                                                         const std::string& name);
/// Makes every change to a Cluster trigger another reconcile, including a change to its resource
/// summary. This is for a binding that waits for free capacity.
void watch_resource_summaries(View& view);
/// Reads the Clusters on which this binding's placement can depend. If the placement lists its
/// clusters by name, they are all Ready and untainted, and the binding has no eviction, application
/// failover or terminating Work, then only those clusters are read. Otherwise every Cluster is.
[[nodiscard]] Required<std::shared_ptr<const Fleet>> read_fleet_for(View& view,
                                                                    const Binding& binding);

/// Summarises a Work, which must be in an execution namespace.
[[nodiscard]] WorkSummary summarise_work(const Object& work);
/// Builds the scheduler's request for the binding, with the targets of `binding_targets` as the
/// current ones.
[[nodiscard]] ScheduleRequest read_schedule_request(const Binding& binding,
                                                    const BindingTargets& binding_targets);

/// The part of `read_binding_state` that reads only the binding's Works, and so waits for no
/// template, policy or member.
[[nodiscard]] Required<BindingState> read_placement_state(View& view, const Binding& binding,
                                                          const Fleet& fleet,
                                                          const Settings& settings);
/// Reads everything that scheduling and failover need to know about the binding. The result refers
/// to `fleet` and `settings`, which must outlive it.
[[nodiscard]] Required<BindingState> read_binding_state(View& view, const Binding& binding,
                                                        const Fleet& fleet,
                                                        const Settings& settings);

/// Sets the `EvictionHeld` condition in the binding's `status`, or removes the condition if there
/// are no holds. Returns an Event for each hold, for `Plan::events`.
[[nodiscard]] std::vector<Step> report_holds(View& view, const Binding& binding,
                                             const std::vector<EvictionHold>& holds, Json& status);

}  // namespace core
