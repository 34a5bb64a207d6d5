#pragma once

#include <string>

#include "cli/output/format.hpp"
#include "commands/util/command.hpp"

// Formats a command's report for stdout, as text or as JSON, and derives the exit code.
// docs/scripting.md specifies both.
namespace cli {

[[nodiscard]] int exit_code(const commands::Report& report);

/// Removes each error or note that would be printed exactly like an earlier one.
void drop_duplicates(core::Outcome& outcome, const kubeio::HintPrinter& hints);

[[nodiscard]] std::string text_report(const commands::Report& report,
                                      const kubeio::HintPrinter& hints, bool dry_run,
                                      const Style& style);
[[nodiscard]] std::string json_report(const commands::Report& report,
                                      const kubeio::HintPrinter& hints, const std::string& command,
                                      bool dry_run);

}  // namespace cli
