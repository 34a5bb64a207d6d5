#pragma once

#include <string>
#include <vector>

#include "commands/util/command.hpp"
#include "core/api/settings.hpp"
#include "core/election/leader_election.hpp"

// The flags that `reconcile`, `agent`, `guard` and `simulate outage` share. Their names and most of
// their defaults are those of karmada-controller-manager and karmada-agent.
namespace commands {

/// For the commands that call `Daemon::export_diagnosis`.
[[nodiscard]] Flag doctor_interval_flag();

/// Returns the command's `own` flags, followed by those of every long-running command: leader
/// election, and the health and metrics addresses.
[[nodiscard]] std::vector<Flag> daemon_flags(std::vector<Flag> own);

/// Like `daemon_flags`, plus the flags of both `reconcile` and `agent`: cluster status and feature
/// gates.
[[nodiscard]] std::vector<Flag> controller_flags(std::vector<Flag> own);

/// Like `controller_flags`, plus the flags that only karmada-controller-manager has: failover, and
/// the monitoring of agents' Leases.
[[nodiscard]] std::vector<Flag> manager_flags(std::vector<Flag> own);

/// Reads the flags of `controller_flags`. All other settings keep their defaults.
[[nodiscard]] Result<core::Settings> read_settings(const Arguments& args);
/// Reads the flags of `manager_flags`.
[[nodiscard]] Result<core::Settings> read_manager_settings(const Arguments& args);
/// With `--leader-elect=false`, the identity in the result is empty.
[[nodiscard]] Result<core::ElectionOptions> read_election(const Arguments& args);

/// Returns, as `NAME=VALUE`, each feature gate that has a value that musterctl does not support.
[[nodiscard]] std::vector<std::string> unsupported_gates(const Arguments& args);

}  // namespace commands
