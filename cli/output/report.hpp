#pragma once

#include <string>
#include <vector>

#include "cli/output/format.hpp"
#include "commands/util/command.hpp"

// What a command leaves on stdout. docs/scripting.md is the contract.
namespace cli {

[[nodiscard]] int exit_code(const commands::Report& report);

/// Of errors or notes that read the same, keeps the first.
void drop_duplicates(core::Outcome& outcome, const kubeio::HintPrinter& hints);

[[nodiscard]] std::string text_report(const commands::Report& report,
                                      const kubeio::HintPrinter& hints, bool dry_run,
                                      const Style& style);
[[nodiscard]] std::string json_report(const commands::Report& report,
                                      const kubeio::HintPrinter& hints, const std::string& command,
                                      bool dry_run);

}  // namespace cli
