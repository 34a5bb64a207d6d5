#pragma once

#include <string>
#include <vector>

#include "commands/util/command.hpp"
#include "core/api/settings.hpp"
#include "core/election/leader_election.hpp"

// The flags that `reconcile`, `agent` and `simulate outage` share. Their names and most of their
// defaults are those of karmada-controller-manager and karmada-agent.
namespace commands {

/// The flags of both `reconcile` and `agent`: cluster status, feature gates, leader election, and
/// the health and metrics addresses.
[[nodiscard]] std::vector<Flag> controller_flags();

/// `controller_flags`, plus the flags that only karmada-controller-manager has: failover, and the
/// monitoring of agents' Leases.
[[nodiscard]] std::vector<Flag> manager_flags();

/// Declares hidden flags that have no effect, such as client rate limits. Karmada's components have
/// these flags, and accepting them keeps an existing command line working.
[[nodiscard]] std::vector<Flag> ignored_flags(const std::vector<std::string>& names);

/// Reads the flags of `controller_flags`. All other settings keep their defaults.
[[nodiscard]] Result<core::Settings> read_settings(const Arguments& args);
/// Reads the flags of `manager_flags`.
[[nodiscard]] Result<core::Settings> read_manager_settings(const Arguments& args);
/// With `--leader-elect=false`, the identity in the result is empty.
[[nodiscard]] Result<core::ElectionOptions> read_election(const Arguments& args);

/// Returns, as `NAME=VALUE`, each feature gate that has a value that musterctl does not support.
[[nodiscard]] std::vector<std::string> unsupported_gates(const Arguments& args);

/// Both checks return a usage error for the first duration flag that is below its lower bound or
/// above ten years.
[[nodiscard]] Result<> check_not_negative(const Arguments& args,
                                          const std::vector<std::string>& flags);
[[nodiscard]] Result<> check_positive(const Arguments& args, const std::vector<std::string>& flags);

}  // namespace commands
