#pragma once

#include "commands/util/command.hpp"
#include "core/operations/promote/promotion.hpp"

// The output of `promote`.
namespace commands {

/// Adds karmadactl's result lines and the JSON fields to the report.
void describe_promotion(const core::PromoteRequest& request, const core::Promotion& promotion,
                        Report& report);

/// Prints the templates and policies on stdout, and what they leave out on stderr.
void print_promotion(Context& context, const core::Promotion& promotion);

}  // namespace commands
