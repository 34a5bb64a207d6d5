#pragma once

#include <vector>

#include "core/operations/upgrade/state.hpp"

// The order in which `upgrade` takes the members, and when it stops.
namespace core {

/// Checks every member, and changes none unless all pass. Then upgrades one member, and after that
/// `batch_size` at a time. No batch starts after a failure. Each member gets its result and its
/// outcome. The driver must already be connected to the control plane.
void upgrade_members(Driver& driver, const UpgradeRequest& request,
                     std::vector<MemberUpgrade>& members);

}  // namespace core
