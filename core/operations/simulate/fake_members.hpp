#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "core/engine/memory/memory_server.hpp"
#include "core/operations/simulate/timeline.hpp"

namespace core {

/// Stands in for the members of a simulated control plane: carries out the Works of those that are
/// up and Ready, and reports their health. No member is read, so the Works say what is on them.
class OutageMembers {
 public:
  /// `startup` is how long a copy that needs time takes to be healthy.
  OutageMembers(const OutageSnapshot& snapshot, Duration startup, kubeio::Loop& loop,
                MemoryServer& hub, OutageTimeline& timeline);

  void set_working(const std::string& cluster, bool working);
  void see_work(const ObjectRef& ref);

 private:
  /// An object on a member.
  struct Resident {
    bool exists = false;
    bool was_deleted = false;
    bool is_marked = false;
    std::int64_t generation = 0;  ///< Of the Work, when it was last carried out.
    std::int64_t replicas = 0;
    kubeio::Pending starting;
  };

  void tell(OutageAction action, const Object& work);
  void withdraw_work(const Object& work, Resident& resident);
  void apply_work(const Object& work, Resident& resident);
  void report_health(const ObjectRef& ref, const std::string& health);

  const OutageSnapshot& m_snapshot;
  Duration m_startup;
  kubeio::Loop& m_loop;
  MemoryServer& m_hub;
  OutageTimeline& m_timeline;
  std::set<std::string> m_working;
  std::map<std::string, Resident> m_residents;  ///< By their Work's namespace and name.
};

}  // namespace core
