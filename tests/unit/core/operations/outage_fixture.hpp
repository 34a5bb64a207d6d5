#pragma once

#include <string>

#include "core/operations/simulate/outage.hpp"
#include "tests/unit/core/controllers/placement/fixture.hpp"

// A fixture for the tests of `rescue` and `simulate outage`, which start from the Works that an
// outage leaves behind.
namespace testing {

inline const core::Settings k_evicting{.failover = true, .no_execute_taint_eviction = true};

/// The clusters `a`, `b` and `c`, with `scheduling_controllers` and the binding controller. By
/// default they behave as Karmada's do. No execution controller runs, so a deleted Work stays
/// terminating.
struct OutageWorld : SchedulingWorld {
  explicit OutageWorld(const core::Settings& settings = core::stock_settings(k_evicting));

  /// Creates the Deployment `web` and a policy with these fields, and marks every Work as healthy.
  void deploy(const std::string& fields, int replicas = 2, const std::string& pod_spec = "{}");
  /// Marks every Work of the cluster as applied, with the given health.
  void set_health(const std::string& cluster, const std::string& health);
  void set_taints(const std::string& cluster, const std::string& yaml);
  /// The kind of the manifest in each of the cluster's Works, followed by `!` if the Work is
  /// terminating.
  std::string works(const std::string& cluster);
};

}  // namespace testing
