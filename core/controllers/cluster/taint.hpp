#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/api/cluster.hpp"
#include "core/engine/cache/view.hpp"
#include "core/engine/driver/driver.hpp"

// The taints that users put on Clusters, and take off them.
namespace core {

struct TaintChanges {
  std::vector<Taint> added;
  std::vector<Taint> removed;  ///< One with no effect stands for every taint of its key.
  bool overwrites = false;
};

/// Reads `KEY[=VALUE]:EFFECT`, `KEY:EFFECT-` and `KEY-`. Its errors are usage errors.
[[nodiscard]] Result<TaintChanges> parse_taint_changes(const std::vector<std::string>& words);

/// The Cluster that a user has named. Nothing while it is unread, and with a failure in the plan if
/// it is absent or cannot be read.
[[nodiscard]] std::optional<Cluster> named_cluster(View& view, Plan& plan, const std::string& name);

[[nodiscard]] bool is_cordoned(const Cluster& cluster);
/// Puts the cordon on or takes it off, unless that is so already.
[[nodiscard]] Stage cordon_stage(const std::string& name, bool cordoned);

/// Makes all the changes or none. It fails for a removal that finds nothing, and without
/// `overwrites` for a key and effect that are there already.
[[nodiscard]] Job taint_job(const std::string& name, const TaintChanges& changes);

}  // namespace core
