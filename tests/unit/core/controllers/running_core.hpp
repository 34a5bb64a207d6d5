#pragma once

#include <memory>
#include <optional>
#include <string>

#include "core/api/binding.hpp"
#include "tests/unit/core/world.hpp"

// A fixture for the tests that follow a template from its policy to the members, and back.
namespace testing {

/// A custom kind whose plural cannot be guessed from its name.
inline const core::ResourceType k_octopus{"example.io/v1", "Octopus", "octopodes", true};
inline const core::ResourceType k_job_type{"batch/v1", "Job", "jobs", true};

/// Runs `scheduling_controllers` and `work_controllers` with the push members m1 and m3, and
/// musterctl's agent for the pull member m2. Each method that changes an object then calls
/// `settle`. Templates are in the namespace `default`. An `on` parameter names a server: a member,
/// or "hub" for the control plane.
struct RunningCore : World {
  RunningCore();

  /// Restarts the controllers with empty caches, as a new process would have.
  void restart();
  void stop() { process.reset(); }
  /// Runs the controllers for `time`, and returns the number of writes that they made. Fails the
  /// test if they are still writing after that.
  std::size_t settle(core::Duration time = std::chrono::seconds(10));

  void create(const core::ResourceType& type, const std::string& yaml);
  void patch(const std::string& on, const core::ObjectRef& ref, const std::string& yaml,
             const std::string& subresource = "");
  void remove(const std::string& on, const core::ObjectRef& ref);

  /// Creates the PropagationPolicy `main`, which selects every object of the type.
  void add_policy(const core::ResourceType& type, const std::string& spec);
  void edit_policy(const std::string& spec);
  void set_ready(const std::string& cluster, bool ready);

  /// The UID of the object on that server, or an empty string if the object does not exist.
  std::string uid_on(const std::string& on, const core::ObjectRef& ref);
  core::Object copy_on(const std::string& on, const core::ObjectRef& ref);
  std::optional<core::Object> work_of(const std::string& cluster, const core::ObjectRef& ref);
  core::Binding binding_of(const core::ObjectRef& ref);
  bool has_event(const std::string& reason);

  std::unique_ptr<core::Driver> process;
};

/// A policy's `placement` field in YAML. `clusters` is a comma-separated list of cluster names.
std::string placed_on(const std::string& clusters, bool is_divided = false);

}  // namespace testing
