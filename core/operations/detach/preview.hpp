#pragma once

#include "core/operations/detach/state.hpp"

namespace core {

/// Says, in the plan's notes, which of the member's objects the detach will delete, the worst loss
/// first: volumes, then workloads that run nowhere else, then other only copies, then the rest.
void preview_workloads(View& view, Plan& plan, Departure& departure);

/// The binding that the Work comes from, if it has one.
[[nodiscard]] Observed<Object> binding_of_work(View& view, const Object& work, Keep keep);

/// The propagated namespaces that the detach deletes.
[[nodiscard]] std::vector<std::string> doomed_namespaces(const Departure& departure);

}  // namespace core
