#include "core/election/leaseless_manager.hpp"

#include <algorithm>

#include "core/api/kinds.hpp"
#include "core/election/leases.hpp"
#include "core/engine/plan/steps.hpp"

namespace core {
namespace {

constexpr const char* k_check_name = "musterctl-controller-check";
constexpr Duration k_check_timeout = 10s;
constexpr std::int64_t k_check_seconds = 15;
/// A running controller-manager deletes a finished WorkloadRebalancer well before it is this old.
constexpr Duration k_stale_check = 25s;

const Predicate k_manager_writes{"controller-manager's writes",
                                 [](const Object& before, const Object& after) {
                                   return last_manager_write(before) != last_manager_write(after);
                                 }};

Required<std::optional<Time>> find_last_write(View& view, const std::string& /*nothing*/) {
  const auto clusters = view.list(k_control_plane, {kinds::k_cluster}, k_manager_writes);
  if (clusters.is_unknown()) {
    return clusters.unknown();
  }
  std::optional<Time> last;
  for (const Object& cluster : *clusters) {
    last = std::max(last, last_manager_write(cluster));
  }
  return last;
}

Step create_check() {
  // `spec.workloads` must not be empty, so it names a workload that has no binding.
  const Json nothing = {
      {"apiVersion", "musterctl.karmada.io/v1"}, {"kind", "None"}, {"name", "none"}};
  return steps::create(
      k_control_plane, kinds::k_rebalancer,
      {{"metadata", {{"name", k_check_name}}},
       {"spec",
        {{"workloads", Json::array({nothing})}, {"ttlSecondsAfterFinished", k_check_seconds}}}},
      "to check whether a controller-manager is running without a Lease");
}

ManagerCheck cannot_check(const Error& error) {
  const Error wait{.cluster = k_control_plane.cluster,
                   .cause =
                       "karmada-controller-manager has updated a Cluster without holding a Lease, "
                       "and whether it still runs cannot be checked: " +
                       error.cause,
                   .next = "if it has stopped, run with --leader-elect=false"};
  return {Plan::waiting(wait)};
}

}  // namespace

Required<std::optional<Time>> last_write_to_clusters(View& view) {
  return *view.derived<find_last_write>("");
}

ManagerCheck check_for_manager(View& view) {
  const ObjectRef ref{kinds::k_rebalancer, "", k_check_name};
  const auto check = view.get(k_control_plane, ref, ReadMode::watch);
  if (check.is_unknown()) {
    return check.is_pending() ? ManagerCheck{Plan::awaiting(check.unknown())}
                              : cannot_check(check.unknown().error);
  }
  if (check.is_absent()) {
    const auto last = view.last_write_result(k_control_plane, ref);
    ManagerCheck creating =
        last && !last->result ? cannot_check(last->result.error()) : ManagerCheck();
    creating.plan.steps.push_back(create_check());
    return creating;
  }
  if (!kubeio::has(check->json(), "status.finishTime")) {
    const Time due = view.since("unanswered " + check->uid()) + k_check_timeout;
    if (view.now() >= due) {
      return {.has_timed_out = true};
    }
    return {Plan::waiting({.cluster = k_control_plane.cluster,
                           .cause = "karmada-controller-manager has updated a Cluster without "
                                    "holding a Lease, and may still be running"})
                .requeue_by(due)};
  }
  const Duration left = check->meta().created + k_stale_check - view.server_time(k_control_plane);
  if (left <= 0s) {
    return {Plan::of(steps::remove(k_control_plane, ref.type, *check,
                                   "the check for a running controller-manager must be repeated"))};
  }
  const Error other_leader{.cluster = k_control_plane.cluster,
                           .cause = "karmada-controller-manager runs without leader election"};
  return {Plan::waiting(other_leader).requeue_by(view.now() + left), other_leader};
}

}  // namespace core
