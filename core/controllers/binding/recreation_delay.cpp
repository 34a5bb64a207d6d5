#include "core/controllers/binding/recreation_delay.hpp"

#include <algorithm>

#include "core/api/kinds.hpp"

namespace core {
namespace {

/// Longer than karmadactl takes to see that no Work is left, and to delete the Cluster.
constexpr Duration k_recreation_delay = 3s;
constexpr Duration k_longest_delay = 1min;
/// How late a reconcile may see a deletion and still count it as having just happened.
constexpr Duration k_deletion_lag = 3s;

/// The latest `deletionTimestamp` among the Works in the namespace, if any Work is terminating.
Required<std::optional<Time>> last_work_deletion(View& view, const std::string& ns) {
  const auto works = view.list(k_control_plane, {kinds::k_work, ns}, ReadMode::watch_all);
  if (works.is_unknown()) {
    return works.unknown();
  }
  std::optional<Time> last;
  for (const Object& work : *works) {
    last = std::max(last, work.meta().deleted);
  }
  return last;
}

}  // namespace

std::optional<Plan> delay_recreation(View& view, const Cluster& cluster, const ObjectRef& ref,
                                     const Observed<Object>& work) {
  const bool is_deleted = work.is_absent() || (work.is_present() && work->is_terminating());
  if (cluster.mode != SyncMode::pull || !cluster.is_ready() || !is_deleted) {
    return std::nullopt;
  }
  const std::string name = describe(ref);
  if (work.is_present()) {
    // Remember the deletion only if it came while the Work was wanted. A Work that was already
    // terminating when it became wanted again was deleted by its own binding.
    const Duration wanted = view.now() - view.since(name + " is terminating");
    if (view.server_time(k_control_plane) - *work->meta().deleted <= wanted + k_deletion_lag) {
      static_cast<void>(view.since(name + " is deleted"));
    }
    return std::nullopt;
  }
  const Time deleted = view.since(name + " is deleted");
  const Time gone = view.since(name + " is absent");
  if (gone - deleted < 1ms) {  // No reconcile has noted a deletion of this Work.
    return std::nullopt;
  }
  const auto last = *view.derived<last_work_deletion>(ref.ns);
  const bool are_going =
      last.is_unknown() || (*last && view.server_time(k_control_plane) < **last + k_longest_delay);
  const Time due = are_going ? gone + k_longest_delay
                             : view.since(ref.ns + " has no terminating Work") + k_recreation_delay;
  if (view.now() >= due) {
    return std::nullopt;
  }
  return Plan::waiting({.cluster = cluster.name,
                        .object = name,
                        .cause = "someone has deleted the Work; it will be recreated shortly, "
                                 "unless the cluster is being unregistered"})
      .requeue_by(due);
}

}  // namespace core
