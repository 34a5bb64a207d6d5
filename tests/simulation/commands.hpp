#pragma once

#include "core/engine/driver/driver.hpp"
#include "tests/simulation/script.hpp"

// Runs the real jobs of `drain`, `drain --cancel`, `unjoin` and `unregister`, as those commands do.
namespace simulation {

[[nodiscard]] core::Outcome drain(core::Driver& driver, const Incident& incident);
/// `drain --cancel`, which also uncordons the member.
[[nodiscard]] core::Outcome cancel_drain(core::Driver& driver, const Incident& incident);
/// `unjoin` or `unregister`, with the member's kubeconfig.
[[nodiscard]] core::Outcome detach(core::Driver& driver, const Incident& incident,
                                   const Member& member);

}  // namespace simulation
