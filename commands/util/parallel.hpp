#pragma once

#include <string>
#include <vector>

#include "commands/util/command.hpp"

// The `--parallel` flag and the combined report of commands that act on several members at once.
namespace commands {

[[nodiscard]] Flag parallel_flag();
[[nodiscard]] Result<std::size_t> read_parallel(const Arguments& args);

struct MemberResult {
  std::string name;
  std::string success;  ///< The member's `result` in the JSON report, if it has no error.
  core::Outcome outcome;
};

[[nodiscard]] bool is_interrupted(const core::Outcome& outcome);
/// Appends the writes, notes and errors of `part` to `total`.
void append_outcome(core::Outcome& total, const core::Outcome& part);

/// Combines the members' results into one report with one exit code. The exit code means "refused"
/// only if nothing was changed for any member.
[[nodiscard]] Report report_members(const std::vector<MemberResult>& results);

}  // namespace commands
