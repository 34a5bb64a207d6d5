#pragma once

#include <string>

#include "core/operations/simulate/outage.hpp"
#include "tests/unit/core/controllers/placement/fixture.hpp"

namespace testing {

inline const core::Settings k_evicting{.failover = true, .no_execute_taint_eviction = true};

/// The clusters `a`, `b` and `c` under the placement and Work controllers. Nothing carries out a
/// Work, so one that is deleted stays terminating.
struct Outaged : Placing {
  explicit Outaged(const core::Settings& settings = core::stock_settings(k_evicting));

  /// The Deployment `web` under a policy with these fields, healthy wherever it is placed.
  void deploy(const std::string& fields, int replicas = 2, const std::string& pod_spec = "{}");
  /// Reports on every Work of the cluster.
  void set_health(const std::string& cluster, const std::string& health);
  void set_taints(const std::string& cluster, const std::string& yaml);
  /// The kinds of the cluster's Works, each followed by `!` if it is terminating.
  std::string works(const std::string& cluster);
};

}  // namespace testing
