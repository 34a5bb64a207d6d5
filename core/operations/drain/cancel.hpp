#pragma once

#include "core/diagnosis/rescue_job.hpp"
#include "core/lifecycle/drain.hpp"

namespace core {

/// Uncordons the member, and puts back on it every application whose drain is unfinished. What has
/// moved stays where it is. The ledger must outlive the job.
[[nodiscard]] Job cancel_drain_job(const DrainRequest& request, RescueLedger& ledger);

}  // namespace core
