#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/api/cluster.hpp"
#include "core/engine/cache/view.hpp"
#include "core/engine/driver/driver.hpp"

// Adds and removes a Cluster's taints at a user's request, for `taint`, `cordon`, `uncordon` and
// `drain`. The counterparts are karmadactl's `taint` and `cordon` commands.
namespace core {

struct TaintChanges {
  std::vector<Taint> added;
  /// An entry with an empty effect removes every taint that has its key.
  std::vector<Taint> removed;
  bool overwrites = false;  ///< The flag --overwrite.
};

/// Parses arguments of the forms `KEY[=VALUE]:EFFECT`, `KEY:EFFECT-` and `KEY-`. Every failure is a
/// usage error.
[[nodiscard]] Result<TaintChanges> parse_taint_changes(const std::vector<std::string>& words);

/// Reads the Cluster that a user has named. Returns `nullopt` while the read is pending. Also
/// returns `nullopt`, and adds a failure to `plan`, if the Cluster does not exist or cannot be
/// read.
[[nodiscard]] std::optional<Cluster> named_cluster(View& view, Plan& plan, const std::string& name);

[[nodiscard]] bool is_cordoned(const Cluster& cluster);
/// A phase that adds or removes the cordon taint. It writes nothing if the Cluster is already in
/// that state.
[[nodiscard]] Phase cordon_phase(const std::string& name, bool cordoned);

/// A job that makes all of the changes or none. It fails if a taint to remove does not exist.
/// Without `overwrites`, it also fails if a taint to add has the key and effect of an existing one.
[[nodiscard]] Job taint_job(const std::string& name, const TaintChanges& changes);

}  // namespace core
