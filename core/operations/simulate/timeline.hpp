#pragma once

#include <list>
#include <map>
#include <string>
#include <vector>

#include "core/operations/simulate/snapshot.hpp"
#include "kubeio/os/loop.hpp"

// The timeline that `simulate outage` prints. Its entries are not Kubernetes Events.
namespace core {

enum class OutageAction {
  // What happens to a cluster.
  away,
  unready,
  tainted,
  back,
  ready,
  untainted,
  // What happens to a binding.
  evicted,
  placed,
  held,
  cancelled,
  // What happens to a member object.
  marked,  ///< Its Work is terminating while the member is unreachable.
  created,
  healthy,
  deleted,
  recreated,
  abandoned,  ///< Its Work is deleted, but `preserveResourcesOnDeletion` leaves the object.
};

struct OutageEvent {
  Duration at{};  ///< From the start of the outage.
  OutageAction action = OutageAction::away;
  std::string cluster;  ///< Empty for `OutageAction::held`.
  std::string object;   ///< Empty if the entry is about the cluster itself.
  std::string detail;   ///< A taint, why an eviction is held, or a number of replicas.
  std::string harm;     ///< For a deletion: what recreating the object does not restore.
};

/// Turns changes on the simulated control plane into timeline entries. Objects that the outage does
/// not affect are left out.
class OutageTimeline {
 public:
  OutageTimeline(const OutageSnapshot& snapshot, const kubeio::Loop& clock);

  void add(OutageEvent event);
  void on_cluster_changed(const Object& object);
  void on_binding_changed(const Object& object);

  [[nodiscard]] std::vector<OutageEvent> events() const {
    return {m_events.begin(), m_events.end()};
  }

 private:
  void compare_placement(const Binding& before, const Binding& after, const std::string& object);

  const OutageSnapshot& m_snapshot;
  const kubeio::Loop& m_clock;
  std::map<std::string, Object> m_last;  ///< Clusters and bindings as last seen, by UID.
  std::list<OutageEvent> m_events;
  /// Each object's latest `OutageAction::held` entry.
  std::map<std::string, std::list<OutageEvent>::iterator> m_holds;
};

}  // namespace core
