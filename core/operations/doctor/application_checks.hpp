#pragma once

#include "core/operations/doctor/snapshot.hpp"

// The `doctor` check for applications whose objects are split between members.
namespace core {

/// Reports each object whose member lacks another object of the same application, such as a
/// Deployment without its Service. The findings are valid only if `View::has_pending_reads` is
/// false afterwards.
void check_applications(View& view, const Snapshot& snapshot, const DoctorOptions& options,
                        Findings& findings);

}  // namespace core
