#pragma once

#include <string>

#include "core/api/aliases.hpp"

// What Argo CD and Flux write on the objects that they apply, and what they read there.
namespace core {

/// Names the tool that applies the object from git, such as "Argo CD's Application edge-1". Empty
/// if the object has no sign of one.
[[nodiscard]] std::string gitops_owner(const Object& object);

/// Annotates a manifest so that neither tool deletes the object once git no longer has it.
void prevent_pruning(Json& manifest);
/// Annotates a manifest so that Flux creates the object, and never updates it.
void prevent_flux_updates(Json& manifest);

}  // namespace core
