#include "core/operations/rescue/scheduler_queue.hpp"

#include "core/api/names.hpp"
#include "core/election/leases.hpp"
#include "core/helper/object_edit.hpp"

namespace core {
namespace {

constexpr const char* k_cancelling_message = "musterctl is cancelling this eviction";
constexpr Duration k_scheduler_queue_limit = 15s;

/// Gets the binding out of karmada-scheduler's queue: changes the message of the member's eviction
/// task, and waits up to 15 s until the scheduler has observed that generation. The queue holds
/// each binding once. The plan is settled at once if no scheduler holds the Lease, or there is no
/// task.
Plan await_scheduler_queue(View& view, const Binding& binding, const std::string& member) {
  const auto lease = find_latest_lease(view, k_scheduler_lease, ReadMode::watch);
  if (lease.is_unknown()) {
    return Plan::awaiting(lease.unknown());
  }
  const bool is_scheduler_running =
      lease.is_present() && is_held_at(*lease, view.server_time(k_control_plane));
  if (!is_scheduler_running || binding.eviction_from(member) == nullptr) {
    return {};
  }
  Json json = binding.object.json();
  for (std::size_t i = 0; i < binding.evictions.size(); ++i) {
    if (binding.evictions[i].cluster == member) {
      json["spec"]["gracefulEvictionTasks"][i]["message"] = k_cancelling_message;
    }
  }
  Plan plan = patch_if_changed(binding, json,
                               "the scheduler must be done with the binding before it is restored");
  if (!plan.is_settled() ||
      integer_at(json, "status.schedulerObservedGeneration") >= binding.object.meta().generation) {
    return plan;
  }
  const Time limit =
      view.since("the scheduler has queued " + binding.object.uid()) + k_scheduler_queue_limit;
  if (view.now() >= limit) {
    return {};
  }
  return Plan::waiting({.cluster = member,
                        .object = describe_template(binding.resource),
                        .cause = "the scheduler has not handled its binding yet",
                        .next = "run the same command again"})
      .requeue_by(limit);
}

}  // namespace

Plan restore_affinity_name(View& view, const Binding& binding, const std::string& member,
                           const std::string& affinity, const std::string& reason) {
  if (Plan queued = await_scheduler_queue(view, binding, member); !queued.is_settled()) {
    return queued;
  }
  Json json = binding.object.json();
  set_field(json["status"], "schedulerObservingAffinityName", affinity);
  return patch_if_changed(binding, json, reason, "status");
}

}  // namespace core
