#pragma once

#include <string>

#include "core/api/aliases.hpp"
#include "core/engine/plan/plan.hpp"

// What Argo CD and Flux write on the objects that they apply, and what they read there.
namespace core {

/// Names the tool that applies the object from git, such as "Argo CD's Application edge-1". Empty
/// if the object has no sign of one.
[[nodiscard]] std::string gitops_owner(const Object& object);

/// Warns, if a tool applies the agent's Deployment from git, that deleting the agent will not last.
void warn_if_applied_from_git(Plan& plan, const std::string& cluster, const Object& deployment);

/// Annotates a manifest so that neither tool deletes the object once git no longer has it.
void prevent_pruning(Json& manifest);
/// Annotates a manifest so that Flux creates the object, and never updates it.
void prevent_flux_updates(Json& manifest);

}  // namespace core
