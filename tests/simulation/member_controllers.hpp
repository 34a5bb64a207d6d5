#pragma once

#include <string>
#include <utility>
#include <vector>

#include "tests/simulation/world.hpp"

// Fakes of the controllers, operators and kubelets that run on the simulated members.
namespace simulation {

/// Reacts to the copies on the members: writes their status, and creates their PVCs.
class MemberControllers {
 public:
  explicit MemberControllers(World& world);

  /// Creates an unmanaged object with the workload's name on each member in `App::unmanaged_on`.
  void add_unmanaged_objects();
  void on_change(const Change& change);
  /// Makes the workload's copy unhealthy, or healthy again unless the member is in
  /// `App::never_healthy_on`.
  void set_health(const App& app, const std::string& member, bool healthy);

  /// Makes every copy with application failover healthy. Karmada evicts an unhealthy one again and
  /// again, so its writes would otherwise never stop.
  void end_application_failures();

 private:
  void start(const App& app, const Part& part, const std::string& member, const Object& copy);
  void report(const App& app, const Part& part, const std::string& member, bool healthy);
  void provision(const App& app, const std::string& member);
  /// Creates the member's own custom resource when the CRD appears, and deletes the custom
  /// resources when the CRD is deleted.
  void on_crd_change(const App& app, const std::string& member, bool exists);

  World& m_world;
  bool m_are_failures_over = false;
  std::vector<std::pair<const App*, Part>> m_parts;
};

}  // namespace simulation
