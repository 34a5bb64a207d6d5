#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "commands/util/member_contexts.hpp"
#include "commands/util/member_reports.hpp"
#include "core/operations/rotate/rotation.hpp"

// The sequence of `rotate`, for one member or several.
namespace commands {

struct RotationBatch {
  core::RotationRequest options;  ///< Applies to each member.
  std::set<std::string> names;
  MemberContexts contexts;  ///< A member that has none is reached with the stored credentials.
  std::optional<kubeio::Duration> expiring;  ///< Rotates only what is due within this period.
  std::size_t parallelism = 1;
};

/// Returns a report for each member. The result of a member that is not due is "skipped".
[[nodiscard]] std::vector<MemberReport> rotate_members(core::Driver& driver,
                                                       const RotationBatch& batch);

}  // namespace commands
