#pragma once

#include <memory>
#include <optional>
#include <string>

#include "core/api/binding.hpp"
#include "tests/unit/core/world.hpp"

namespace testing {

/// A custom kind, whose plural cannot be guessed.
inline const core::ResourceType k_octopus{"example.io/v1", "Octopus", "octopodes", true};
inline const core::ResourceType k_job_type{"batch/v1", "Job", "jobs", true};

/// The placement and execution controllers, with push members m1 and m3 and our agent on pull
/// member m2. Templates are in the namespace `default`, and each change is left to settle.
struct RunningCore : World {
  RunningCore();

  /// Starts the controllers afresh, with nothing in memory.
  void restart();
  void stop() { process.reset(); }
  /// Gives the number of writes that it took.
  std::size_t settle(core::Duration time = std::chrono::seconds(10));

  void create(const core::ResourceType& type, const std::string& yaml);
  void patch(const std::string& on, const core::ObjectRef& ref, const std::string& yaml,
             const std::string& subresource = "");
  void remove(const std::string& on, const core::ObjectRef& ref);

  /// Creates the policy `main` for every object of the type.
  void add_policy(const core::ResourceType& type, const std::string& spec);
  void edit_policy(const std::string& spec);
  void set_ready(const std::string& cluster, bool ready);

  /// The UID of a server's object, or an empty string.
  std::string uid_on(const std::string& on, const core::ObjectRef& ref);
  core::Object copy_on(const std::string& on, const core::ObjectRef& ref);
  std::optional<core::Object> work_of(const std::string& cluster, const core::ObjectRef& ref);
  core::Binding binding_of(const core::ObjectRef& ref);
  bool has_event(const std::string& reason);

  std::unique_ptr<core::Driver> process;
};

/// A policy's `placement` field, for these clusters between commas.
std::string placed_on(const std::string& clusters, bool is_divided = false);

}  // namespace testing
