#pragma once

#include <string>
#include <vector>

#include "commands/util/command.hpp"
#include "core/operations/interpret/input.hpp"

// Reads the files of `interpret`. As in kubectl, a path is a YAML or JSON file, a folder of them, a
// glob pattern, or - for stdin.
namespace commands {

/// Returns every document, with the items of a List or a YAML sequence in its place. A path that
/// cannot be read adds to `errors`, and the other paths are still read.
[[nodiscard]] std::vector<core::InputValue> read_input_values(const std::vector<std::string>& paths,
                                                              bool is_recursive,
                                                              std::vector<Error>& errors);

/// Reads the only object of the path that `flag` gives.
[[nodiscard]] Result<kubeio::Json> read_input_object(const Arguments& args,
                                                     const std::string& flag);

/// Reads the items of a binding's `aggregatedStatus`. Adds a warning for each key that is ignored.
[[nodiscard]] Result<kubeio::Json> read_status_items(const std::string& path,
                                                     std::vector<core::Note>& warnings);

}  // namespace commands
