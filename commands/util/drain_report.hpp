#pragma once

#include "commands/util/command.hpp"
#include "core/operations/drain/drain.hpp"
#include "core/operations/rescue/rescue.hpp"

// What `drain` and `drain --cancel` report for one member. Without an error, the last line is the
// member's result, except in a dry run. Each other line is about one object.
namespace commands {

[[nodiscard]] Report report_drain(const core::DrainRequest& request,
                                  const core::DrainSummary& summary, core::Outcome outcome);
[[nodiscard]] Report report_cancelled_drain(const core::DrainRequest& request,
                                            const core::RescueSummary& summary,
                                            core::Outcome outcome);

}  // namespace commands
