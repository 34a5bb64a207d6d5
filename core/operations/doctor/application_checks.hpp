#pragma once

#include "core/operations/doctor/snapshot.hpp"

namespace core {

/// Applications whose objects are on different members. The findings count only if the view then
/// has nothing unanswered.
void check_applications(View& view, const Census& census, const DoctorOptions& options,
                        Findings& findings);

}  // namespace core
