#pragma once

#include "core/operations/drain/drain.hpp"
#include "core/operations/rescue/rescue.hpp"

namespace core {

/// Uncordons the member, and puts back on it every application whose drain is unfinished. What has
/// moved stays where it is. The ledger must outlive the job.
[[nodiscard]] Job cancel_drain_job(const DrainRequest& request, RescueLedger& ledger);

}  // namespace core
