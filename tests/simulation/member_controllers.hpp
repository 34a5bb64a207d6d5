#pragma once

#include <string>
#include <utility>
#include <vector>

#include "tests/simulation/world.hpp"

namespace simulation {

/// What the members' own controllers, operators and kubelets do with the copies that they get.
class MemberControllers {
 public:
  explicit MemberControllers(World& world);

  /// Gives each member the objects that are in the way of an application.
  void add_own_objects();
  void on_change(const Change& change);
  /// Makes the workload's copy unhealthy, or as healthy as it can be on that member.
  void set_health(const App& app, const std::string& member, bool healthy);

 private:
  void start(const App& app, const Part& part, const std::string& member, const Object& copy);
  void report(const App& app, const Part& part, const std::string& member, bool healthy);
  void provision(const App& app, const std::string& member);
  /// The objects of a kind come and go with its CRD.
  void follow_definition(const App& app, const std::string& member, bool exists);

  World& m_world;
  std::vector<std::pair<const App*, Part>> m_parts;
};

}  // namespace simulation
