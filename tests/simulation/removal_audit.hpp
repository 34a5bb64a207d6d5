#pragma once

#include <optional>
#include <string>

#include "tests/simulation/history.hpp"
#include "tests/simulation/violation.hpp"

// The three questions that a failover or a drain must ask before a copy goes: data, replacement and
// wholeness. They are answered from what the script says that an application is made of, so nothing
// is shared with core/removal, which has to work that out from manifests.
namespace simulation {

/// A write to a binding that lets go of one member's copy, and that no user has asked for.
struct Release {
  const PartHistory& history;
  std::string member;
  Placing from;
  Placing to;
  const Incident* drain = nullptr;  ///< If a drain has made the write.
};

[[nodiscard]] std::optional<Violation> audit_data(const History& all, const Release& release);
[[nodiscard]] std::optional<Violation> audit_replacement(const History& all,
                                                         const Release& release);
[[nodiscard]] std::optional<Violation> audit_wholeness(const History& all, const Release& release);

/// For a world at rest: no part has moved away from a workload that was taken back.
[[nodiscard]] std::optional<Violation> check_taken_back(const History& all);

}  // namespace simulation
