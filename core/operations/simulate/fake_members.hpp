#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "core/engine/memory/memory_server.hpp"
#include "core/operations/simulate/timeline.hpp"

// The fake member clusters of `simulate outage`. They take the place of Karmada's execution and
// Work status controllers, and of the members behind them.
namespace core {

/// Applies and deletes the Works of each member that is up and Ready, and reports their health.
/// There are no member API servers, so what is on each member is inferred from its Works.
class FakeMembers {
 public:
  /// `startup` is how long a new copy takes to become healthy, unless its kind is healthy at once.
  FakeMembers(const OutageSnapshot& snapshot, Duration startup, kubeio::Loop& loop,
              MemoryServer& control_plane, OutageTimeline& timeline);

  /// Starts or stops processing the cluster's Works.
  void set_working(const std::string& cluster, bool working);
  /// Call this whenever a Work has been created, changed or deleted.
  void on_work_changed(const ObjectRef& ref);

 private:
  /// The simulated state of one member object.
  struct FakeObject {
    bool exists = false;
    bool was_deleted = false;
    bool is_work_terminating = false;  ///< The timeline already shows that its Work is terminating.
    std::int64_t generation = 0;       ///< The Work's generation when it was last applied.
    std::int64_t replicas = 0;
    kubeio::CancelHandle starting;  ///< The timer that makes the object healthy.
  };

  void add_to_timeline(OutageAction action, const Object& work);
  void finalize_work(const Object& work, FakeObject& object_state);
  void apply_work(const Object& work, FakeObject& object_state);
  void report_health(const ObjectRef& ref, const std::string& health);

  const OutageSnapshot& m_snapshot;
  Duration m_startup;
  kubeio::Loop& m_loop;
  MemoryServer& m_control_plane;
  OutageTimeline& m_timeline;
  std::set<std::string> m_working;
  std::map<std::string, FakeObject> m_objects;  ///< By the Work's namespace and name.
};

}  // namespace core
