#pragma once

#include <vector>

#include "core/controllers/execution/apply.hpp"

// Writes a Work's status: its conditions, and the status and health of each member object. The
// counterpart is Karmada's work status controller (pkg/controllers/status).
namespace core {

/// Writes the Work's whole status in one update. `interpreters` and `apply_results` have one entry
/// for each manifest. Nothing is written until every manifest has either failed or needs no more
/// writes to the member.
[[nodiscard]] Plan update_work_status(View& view, const Work& work,
                                      const std::vector<Interpreter>& interpreters,
                                      const std::vector<ApplyResult>& apply_results);

/// Updates only the `Dispatching` condition, for a Work whose cluster is not Ready. A Work that has
/// never been suspended does not get the condition here.
[[nodiscard]] Plan update_dispatching_condition(View& view, const Work& work);

}  // namespace core
