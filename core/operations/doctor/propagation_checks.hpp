#pragma once

#include "core/operations/doctor/snapshot.hpp"

// The `doctor` checks for propagation that has stalled between a resource template and its Works.
namespace core {

/// Reports templates that a policy selects but that have no binding, and scheduled bindings that
/// lack a Work. The findings are valid only if `View::has_pending_reads` is false afterwards.
void check_propagation(View& view, const Snapshot& snapshot, const DoctorOptions& options,
                       Findings& findings);

}  // namespace core
