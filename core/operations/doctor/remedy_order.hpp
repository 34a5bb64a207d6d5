#pragma once

#include "core/operations/doctor/finding.hpp"

namespace core {

/// Puts the findings in an order whose mends are safe to follow from the top: what needs a rescue,
/// then the worst first, then by ID, cluster and object. A mend that would let a member carry out
/// its pending deletions is made to say that the rescue comes first.
void order_findings(Findings& findings);

}  // namespace core
