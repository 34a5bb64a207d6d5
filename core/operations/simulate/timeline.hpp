#pragma once

#include <list>
#include <map>
#include <string>
#include <vector>

#include "core/operations/simulate/snapshot.hpp"
#include "kubeio/os/loop.hpp"

namespace core {

enum class OutageAction {
  // Of a cluster.
  away,
  unready,
  tainted,
  back,
  ready,
  untainted,
  // Of a binding.
  evicted,
  placed,
  held,
  cancelled,
  // Of a copy.
  marked,
  created,
  healthy,
  deleted,
  recreated,
  abandoned,  ///< Its Work has gone, and it is preserved.
};

struct OutageEvent {
  Duration at{};  ///< From the start of the outage.
  OutageAction action = OutageAction::away;
  std::string cluster;  ///< Empty for a hold.
  std::string object;   ///< Empty if it is about the cluster.
  std::string detail;   ///< A taint, the reason for a hold, or a count of replicas.
  std::string harm;     ///< For a deletion: what making the object again does not bring back.
};

/// Turns the changes to a simulated control plane into events. Only what the outage touches counts.
class OutageTimeline {
 public:
  OutageTimeline(const OutageSnapshot& snapshot, const kubeio::Loop& clock);

  void add(OutageEvent event);
  void see_cluster(const Object& object);
  void see_binding(const Object& object);

  [[nodiscard]] std::vector<OutageEvent> events() const {
    return {m_events.begin(), m_events.end()};
  }

 private:
  void compare_placement(const Binding& before, const Binding& after, const std::string& object);

  const OutageSnapshot& m_snapshot;
  const kubeio::Loop& m_clock;
  std::map<std::string, Object> m_last;  ///< Clusters and bindings, by UID.
  std::list<OutageEvent> m_events;
  std::map<std::string, std::list<OutageEvent>::iterator> m_holds;  ///< Each object's last.
};

}  // namespace core
