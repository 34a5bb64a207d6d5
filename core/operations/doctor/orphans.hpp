#pragma once

#include <string>
#include <vector>

#include "core/operations/doctor/snapshot.hpp"

// The findings for orphan Works and objects. A mend deletes an orphan from its member only if
// core/removal lets that orphan go. Otherwise the mend leaves the object there, as the member's
// own.
namespace core {

/// An object on a member that is marked as Karmada's, and that no Work carries.
struct OrphanObject {
  ResourceType type;
  Object object;  ///< Whole, and not only its metadata.
  std::string evidence;
};

/// For the cluster's orphan Works, and for these objects. `member` is absent where there is no way
/// in, and unknown where there should be one. The findings count only if the view then has nothing
/// unanswered. The control plane must be connected.
[[nodiscard]] Findings judge_orphans(View& view, const Census& census, const std::string& cluster,
                                     const Observed<Site>& member,
                                     const std::vector<OrphanObject>& objects);

}  // namespace core
