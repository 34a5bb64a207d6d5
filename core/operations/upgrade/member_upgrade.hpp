#pragma once

#include "core/operations/upgrade/state.hpp"

// Upgrades the agent of one member that has passed the preflight, and rolls it back on a failure.
namespace core {

/// Records the previous image, sets the new one, verifies the agent, and removes the record. Both
/// arguments must outlive the job.
[[nodiscard]] Job member_upgrade_job(const UpgradeRequest& request, MemberUpgrade& member);

/// After that job has ended with errors: sets the result, and adds an error that says which image
/// the member is left with and what to run.
void explain_unfinished_upgrade(MemberUpgrade& member);

/// Fails if the upgraded agent no longer has the image.
[[nodiscard]] Job image_kept_job(const MemberUpgrade& member);

}  // namespace core
