#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "commands/util/parallel.hpp"

// Runs a command for several members, and combines what it would report for each one alone.
namespace commands {

/// Whether the command line has exactly one name and no selector. The report then has that member's
/// fields instead of `members`.
[[nodiscard]] bool names_one_member(const Arguments& args);

/// Runs the job that `job_for` returns for each index of `outcomes`, if any, and appends the job's
/// outcome to the outcome at that index. Returns false if the command was interrupted.
bool run_for_each(core::Driver& driver, std::vector<core::Outcome>& outcomes,
                  const std::function<std::optional<core::Job>(std::size_t)>& job_for,
                  std::size_t parallelism = SIZE_MAX);

/// The outcome of a member whose job an interruption has kept from starting.
[[nodiscard]] core::Outcome not_started_outcome();

struct MemberReport {
  std::string name;
  std::string success;  ///< See `MemberResult::success`.
  Report report;
};

/// Like `report_members`. Also joins the members' lines, and puts each member's fields, except
/// `cluster`, into its entry of `members`.
[[nodiscard]] Report combine_member_reports(const std::vector<MemberReport>& members);

}  // namespace commands
