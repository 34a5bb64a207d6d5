#pragma once

#include "core/operations/doctor/snapshot.hpp"

// The `doctor` checks for bindings whose resource template can no longer be read or interpreted.
namespace core {

/// Reports bindings whose template's API version is no longer served, whether or not the template
/// still exists, and bindings whose interpreter scripts have been removed. The findings are valid
/// only if `View::has_pending_reads` is false afterwards.
void check_templates(View& view, const Snapshot& snapshot, const DoctorOptions& options,
                     Findings& findings);

}  // namespace core
