#pragma once

#include <optional>
#include <string>

#include "tests/simulation/history.hpp"
#include "tests/simulation/violation.hpp"

// The auditor's version of the three checks in docs/removal.md: data, replacement and wholeness.
// These functions take an application's parts from the script. They share no code with
// core/removal, which has to work out the parts from manifests.
namespace simulation {

/// A write after which a binding no longer keeps its copy on one member, and that does not follow a
/// user's change to the template or the policy.
struct Release {
  const PartHistory& history;
  std::string member;
  BindingSpec from;
  BindingSpec to;
  const Incident* drain = nullptr;  ///< The drain that made the write, or null.
};

[[nodiscard]] std::optional<Violation> audit_data(const History& all, const Release& release);
[[nodiscard]] std::optional<Violation> audit_replacement(const History& all,
                                                         const Release& release);
[[nodiscard]] std::optional<Violation> audit_wholeness(const History& all, const Release& release);

/// Checks that no part has moved away from a member where its workload has stayed, as after a
/// cancelled eviction. Call it once the writes have stopped.
[[nodiscard]] std::optional<Violation> check_cancelled_evictions(const History& all);

}  // namespace simulation
