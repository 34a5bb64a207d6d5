#pragma once

#include <map>
#include <string>

#include "tests/faults/fleet.hpp"

namespace faults {

/// Every object of a fleet but Events, by keys such as "member1: Secret default/web". Each has its
/// `uid`, its `data` as that is, and what it `says`.
///
/// What an object says leaves out whatever differs between two runs that did the same: IDs, times,
/// versions, keys and most of the status. A token says whom it authenticates, and a Cluster whether
/// it is Ready.
using Survey = Json;

class Surveyor {
 public:
  explicit Surveyor(Fleet& fleet)
      : m_servers{&fleet.control_plane, &fleet.member1, &fleet.member2} {}

  [[nodiscard]] Survey survey();

 private:
  [[nodiscard]] Json entry_for(const ResourceType& type, const Object& object) const;

  std::vector<ApiServer*> m_servers;
  std::map<std::string, std::pair<std::string, Json>>
      m_known;  ///< A resourceVersion and its entry.
};

/// How `now` differs from `wanted`, UIDs and the random ends of names aside. Empty if it does not.
/// Objects whose key starts with one of `uncompared` are left out.
[[nodiscard]] std::string differences(const Survey& wanted, const Survey& now,
                                      const Words& uncompared);

}  // namespace faults
