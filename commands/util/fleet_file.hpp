#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "commands/util/command.hpp"

// Parses the fleet file, the list of members that `join -f` reads. docs/fleet.schema.json describes
// the format.
namespace commands {

struct FleetEntry {
  std::string position;  ///< The entry's position, such as "fleet.yaml:12", for errors.
  std::string name;
  std::string kubeconfig;  ///< A relative path is already resolved against the file's folder.
  std::string context;
  std::string api_endpoint;
  std::string provider;
  std::string region;
  std::vector<std::string> zones;
  kubeio::StringMap labels;
  bool is_pull = false;
  std::string output_dir;  ///< The folder to invite the member into, resolved like `kubeconfig`.
  /// A pull member's `agent` mapping, merged with the defaults. `read_agent_fields` checks it.
  kubeio::Json agent;
  /// The position of each field, by keys such as `region`, `zones.0` and `agent.image`. For a field
  /// from `defaults`, it is the position there.
  kubeio::StringMap field_positions;
};

/// On failure, returns all errors in the text, each with its line number.
[[nodiscard]] tl::expected<std::vector<FleetEntry>, std::vector<Error>> parse_fleet_file(
    std::string_view text, const std::string& file);

}  // namespace commands
