#pragma once

#include <map>
#include <set>
#include <string>

#include "core/engine/driver/driver.hpp"
#include "core/membership/cluster_registration.hpp"

// Joining several members with one command.
namespace core {

/// State that the joins of one command share. Two kubeconfig contexts may lead to the same cluster,
/// and without this state both joins would see that cluster as not attached yet.
struct SeenClusterIds {
  /// Whether to skip, instead of refuse, a member that turns out to be the control plane or a
  /// cluster that already has another name.
  bool skips_duplicates = false;
  std::map<std::string, std::string> names;  ///< The name of each cluster, by its ID.
  std::set<std::string> skipped;
};

using AttachJob = std::function<Result<Job>(Time now)>;

/// Checks the member's ID against `seen_ids`, and then runs the job that `attach` returns for the
/// current time. So `wait` counts from that moment, and not from when the job is queued. `seen_ids`
/// must outlive the job.
[[nodiscard]] Job fleet_join_job(const ClusterRegisterOptions& options, Duration wait,
                                 SeenClusterIds& seen_ids, const AttachJob& attach);

}  // namespace core
