#pragma once

#include "core/operations/doctor/snapshot.hpp"

namespace core {

/// Selected templates that have no binding, and scheduled bindings that lack a Work. The findings
/// count only if the view then has nothing unanswered.
void check_propagation(View& view, const Census& census, const DoctorOptions& options,
                       Findings& findings);

}  // namespace core
