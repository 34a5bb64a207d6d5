#pragma once

#include <utility>
#include <vector>

#include "core/engine/plan/plan.hpp"

// The check that `reconcile` runs at startup, for Karmada features that the control plane uses and
// musterctl does not implement.
namespace core {

/// Karmada's kinds that no controller here implements, each with the name of its feature.
extern const std::vector<std::pair<ResourceType, const char*>> k_unsupported_apis;

/// A phase that finds the objects that Karmada would act on and musterctl would not, and compiles
/// every interpreter script. Each finding fails the phase, or is only a note if `allowed` is true.
/// A failed read always fails the phase.
[[nodiscard]] Phase find_unsupported(bool allowed);

}  // namespace core
