#pragma once

#include <string>
#include <vector>

#include "core/operations/doctor/snapshot.hpp"

// Builds the findings for orphan Works and orphan member objects. A remedy deletes an object from
// the member only if core/removal finds that no data is lost and no remaining object needs it.
// Otherwise the remedy leaves the object on the member, no longer managed by Karmada.
namespace core {

/// A member object that has the label `karmada.io/managed`, but is in no Work.
struct OrphanObject {
  ResourceType type;
  Object object;  ///< The full object, not only its metadata.
  std::string evidence;
};

/// Appends a finding for each of the cluster's orphan Works, and for each of `objects`. `member` is
/// absent if the member is not expected to be reachable, as with a pull member, and unknown if it
/// should be reachable but has not been reached. `view` must be connected to the control plane. The
/// findings are valid only if `View::has_pending_reads` is false afterwards.
void report_orphans(View& view, const Snapshot& snapshot, const std::string& cluster,
                    const Observed<Endpoint>& member, const std::vector<OrphanObject>& objects,
                    Findings& findings);

}  // namespace core
