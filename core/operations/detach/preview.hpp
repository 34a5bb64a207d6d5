#pragma once

#include "core/operations/detach/state.hpp"

// The list of propagated objects that a detach will delete, which the user sees before confirming.
namespace core {

/// Adds a note to the plan for each member object that the detach will delete, and fills in
/// `deletion_count`, `volumes_to_delete` and `only_copies`. The worst losses come first: volumes,
/// then workloads with replicas that run nowhere else, then other objects that exist nowhere else,
/// then the rest.
void preview_workloads(View& view, Plan& plan, DetachState& state);

}  // namespace core
