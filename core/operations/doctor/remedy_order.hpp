#pragma once

#include "core/operations/doctor/finding.hpp"

// Sorts the findings of `doctor` so that their remedies are safe to apply from first to last.
namespace core {

/// Findings that need `rescue` come first. The order is then by severity, worst first, and then by
/// ID, cluster and object. A remedy that would let a member carry out its pending deletions is
/// changed to say that `rescue` must run before it.
void order_findings(Findings& findings);

}  // namespace core
