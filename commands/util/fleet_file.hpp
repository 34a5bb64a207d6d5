#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "commands/util/command.hpp"

// The file that `join -f` reads. docs/fleet.schema.json describes it.
namespace commands {

struct FleetEntry {
  std::string place;  ///< "fleet.yaml:12", for errors.
  std::string name;
  std::string kubeconfig;  ///< A relative path has been taken from the file's folder.
  std::string context;
  std::string endpoint;
  std::string provider;
  std::string region;
  std::vector<std::string> zones;
  kubeio::StringMap labels;
  /// The place of each field, or the entry's if it is left out: `region`, `zones.0`, `labels.KEY`.
  kubeio::StringMap field_places;
};

/// Gives every error that the text has, each with its line.
[[nodiscard]] tl::expected<std::vector<FleetEntry>, std::vector<Error>> parse_fleet_file(
    std::string_view text, const std::string& file);

}  // namespace commands
