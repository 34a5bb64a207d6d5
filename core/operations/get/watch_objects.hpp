#pragma once

#include <functional>
#include <string>
#include <vector>

#include "core/operations/get/object_request.hpp"

// `get --watch`: watches one kind on all requested clusters, including members that join later.
namespace core {

struct WatchOutput {
  /// `event` is ADDED, MODIFIED or DELETED.
  std::function<void(const std::vector<FoundObject>&, const std::string& event)> print;
  /// A cluster that can no longer be watched gets one warning, until `on_resumed` is called for it.
  std::function<void(const Error&)> warn;
  std::function<void(const std::string& cluster)> on_resumed;
  std::function<bool()> is_closed;
  bool skips_existing = false;  ///< Leaves out the objects of each cluster's first list.
};

/// Runs the loop until a signal arrives or the output is closed, and returns the errors. Ends at
/// once if no cluster can ever be watched, or if no cluster has an object that is named.
[[nodiscard]] std::vector<Error> watch_objects(ClusterAccess& access, const ObjectRequest& request,
                                               const WatchOutput& output);

}  // namespace core
