#pragma once

#include "core/operations/drain/drain.hpp"
#include "core/operations/rescue/rescue.hpp"

// `drain --cancel`, which is a rescue of only those objects that a drain has evicted.
namespace core {

/// Uncordons the member, and puts back on it every application that has not finished moving. An
/// application that has finished moving stays where it is. `summary` must outlive the job.
[[nodiscard]] Job cancel_drain_job(const DrainRequest& request, RescueSummary& summary);

/// The last phase of that job, for a member that has been uncordoned.
[[nodiscard]] Phase take_back_phase(const DrainRequest& request, RescueSummary& summary);
/// Enters the member's unfinished moves in `summary`, and writes nothing. Run this for each of the
/// members that were drained together before any `take_back_phase`, because one member's write may
/// put an object back on the others too.
[[nodiscard]] Phase find_moves_phase(const DrainRequest& request, RescueSummary& summary);

}  // namespace core
