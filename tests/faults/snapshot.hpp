#pragma once

#include <map>
#include <string>

#include "tests/faults/fleet.hpp"

// Snapshots of a fleet's objects, and the comparison of two snapshots.
namespace faults {

/// A snapshot of every object in a fleet except Events. A key looks like
/// "member1: Secret default/web". Its entry has the object's `uid`, its `data` and `says`.
///
/// `says` is the object without whatever differs between two runs that did the same: UIDs, times,
/// versions, private keys, certificates and most of the status. A token is replaced by the user
/// that it authenticates, and a Cluster's status shows whether the Cluster is Ready.
using FleetSnapshot = Json;

class Snapshotter {
 public:
  explicit Snapshotter(Fleet& fleet)
      : m_servers{&fleet.control_plane, &fleet.member1, &fleet.member2} {}

  [[nodiscard]] FleetSnapshot snapshot();

 private:
  [[nodiscard]] Json entry_for(const ResourceType& type, const Object& object) const;

  std::vector<ApiServer*> m_servers;
  /// Caches the entry of each key, with the resourceVersion that the entry was built from.
  std::map<std::string, std::pair<std::string, Json>> m_cache;
};

/// Describes how `now` differs from `wanted`, or returns "" if it does not. Ignores UIDs, the
/// random suffixes of CSRs' names, and objects whose key starts with one of `ignored_keys`.
[[nodiscard]] std::string differences(const FleetSnapshot& wanted, const FleetSnapshot& now,
                                      const Words& ignored_keys);

}  // namespace faults
