#pragma once

#include "core/operations/drain/drain.hpp"
#include "core/operations/rescue/rescue.hpp"

// `drain --cancel`, which is a rescue of only those objects that a drain has evicted.
namespace core {

/// Uncordons the member, and puts back on it every application that has not finished moving. An
/// application that has finished moving stays where it is. `summary` must outlive the job.
[[nodiscard]] Job cancel_drain_job(const DrainRequest& request, RescueSummary& summary);

}  // namespace core
