#pragma once

#include <string>
#include <vector>

#include "commands/printers/cluster_printer.hpp"
#include "commands/util/command.hpp"

// Reads, prints and watches the Clusters for `get clusters`.
namespace commands {

struct GetRequest {
  std::vector<std::string> names;  ///< If empty, the Clusters are listed.
  std::string label_selector;
  std::string field_selector;
  bool ignore_not_found = false;
  bool watch = false;       ///< Prints each change, until a signal arrives or stdout is closed.
  bool watch_only = false;  ///< With `watch`, does not print the Clusters that already exist.
};

/// Prints the Clusters on the console, and returns the errors.
[[nodiscard]] std::vector<Error> get_clusters(Context& context, kubeio::Api& api,
                                              ClusterPrinter& printer, const GetRequest& request);

}  // namespace commands
