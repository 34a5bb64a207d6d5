#pragma once

#include <string>
#include <vector>

#include "commands/util/command.hpp"
#include "core/api/settings.hpp"
#include "core/election/leader_election.hpp"

// The flags that `reconcile`, `agent` and `simulate` share, with Karmada's names and defaults.
namespace commands {

/// Status, feature gates, election and endpoints.
[[nodiscard]] std::vector<Flag> core_flags();

/// Those, and what only the controller-manager has: failover, and the watch over agents.
[[nodiscard]] std::vector<Flag> manager_flags();

/// Flags of Karmada's programs that mean nothing here, such as client rate limits: accepted, so
/// that an existing command line works, and hidden.
[[nodiscard]] std::vector<Flag> ignored_flags(const std::vector<std::string>& names);

/// What `core_flags` say, over the defaults.
[[nodiscard]] Result<core::Settings> read_settings(const Arguments& args);
[[nodiscard]] Result<core::Settings> read_manager_settings(const Arguments& args);
[[nodiscard]] Result<core::ElectionOptions> read_election(const Arguments& args);

/// The feature gates that are set in a way that the core cannot follow, as `NAME=VALUE`.
[[nodiscard]] std::vector<std::string> unsupported_gates(const Arguments& args);

/// Usage errors for the first of these durations that is negative, or is not above zero.
[[nodiscard]] Result<> check_not_negative(const Arguments& args,
                                          const std::vector<std::string>& flags);
[[nodiscard]] Result<> check_positive(const Arguments& args, const std::vector<std::string>& flags);

}  // namespace commands
