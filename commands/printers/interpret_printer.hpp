#pragma once

#include <vector>

#include "commands/util/command.hpp"
#include "core/operations/interpret/interpret.hpp"

// The output of `interpret`, as karmadactl's text and as JSON fields.
namespace commands {

void add_checks(Report& report, const std::vector<core::CheckedCustomization>& checks);
void add_operation_results(Report& report, const core::InterpreterOperation& operation,
                           const core::OperationResults& results);

}  // namespace commands
