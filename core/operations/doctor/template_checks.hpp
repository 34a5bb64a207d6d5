#pragma once

#include "core/operations/doctor/snapshot.hpp"

namespace core {

/// Bindings whose template is deleted or cannot be read in their API version, or whose scripts have
/// been removed. The findings count only if the view then has nothing unanswered.
void check_templates(View& view, const Census& census, const DoctorOptions& options,
                     Findings& findings);

}  // namespace core
