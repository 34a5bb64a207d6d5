#pragma once

#include "tests/faults/matrix.hpp"

// The scenarios of the fault matrix for invitations, and for fleet files with pull members.
namespace faults {

[[nodiscard]] TestedCommand invite(Fleet& fleet);
/// New settings, labels and a new certificate for an invited member that is attached.
[[nodiscard]] TestedCommand invite_again(Fleet& fleet);
[[nodiscard]] TestedCommand unregister_unused_invitation(Fleet& fleet);
[[nodiscard]] TestedCommand unregister_invited(Fleet& fleet);
[[nodiscard]] TestedCommand join_mixed_fleet(Fleet& fleet);

}  // namespace faults
