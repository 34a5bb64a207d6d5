#pragma once

#include <string>
#include <vector>

#include "commands/util/command.hpp"

// What commands share that work on several members at once.
namespace commands {

[[nodiscard]] Flag parallel_flag();
[[nodiscard]] Result<std::size_t> read_parallel(const Arguments& args);

struct MemberResult {
  std::string name;
  std::string success;  ///< Its `result` in JSON, unless it has an error.
  core::Outcome outcome;
};

[[nodiscard]] bool is_interrupted(const core::Outcome& outcome);
void absorb(core::Outcome& total, const core::Outcome& part);

/// One report, whose exit code holds for them all: it says "refused" only if nothing was changed.
[[nodiscard]] Report report_members(const std::vector<MemberResult>& results);

}  // namespace commands
