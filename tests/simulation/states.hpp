#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "tests/simulation/objects.hpp"

// How the checks read objects. Nothing here uses the core's own readers, so that a mistake in those
// cannot hide itself.
namespace simulation {

[[nodiscard]] bool has_novelty(const std::optional<Object>& binding);
/// For a copy on a member. A Job is, as soon as it exists.
[[nodiscard]] bool is_healthy(const Object& copy);
[[nodiscard]] bool is_managed(const Object& copy);
[[nodiscard]] bool is_ready(const Object& cluster);

/// What tells one spec of a template, a manifest or a copy from another.
struct Version {
  std::int64_t replicas = 0;
  std::string revision;

  auto operator<=>(const Version&) const = default;
};

[[nodiscard]] Version version_of(const Json& object);

/// What a Work asks for, and what it reports.
struct WorkState {
  bool exists = false;  ///< And it is not being deleted.
  bool is_terminating = false;
  Version version;
  bool is_applied = false;  ///< In this generation.
  bool is_healthy = false;
  bool has_finished = false;  ///< Of a Job.

  bool operator==(const WorkState&) const = default;
};

[[nodiscard]] WorkState read_work_state(const std::optional<Object>& work);

/// Replicas by cluster.
using Shares = std::map<std::string, std::int64_t>;

struct Task {
  std::string reason;
  std::string purge_mode;
  bool suppressed = false;

  bool operator==(const Task&) const = default;
};

/// What a binding says of where its object is.
struct Placing {
  Shares targets;
  std::map<std::string, Task> tasks;
  Names required_on;  ///< Where the workload that depends on it is.
  Names allowed;      ///< The clusters that its placement names.
  std::int64_t replicas = 0;
  bool has_novelty = false;

  [[nodiscard]] bool names(const std::string& cluster) const {
    return targets.contains(cluster) || tasks.contains(cluster);
  }
  /// Whether a target or a task keeps the Work there.
  [[nodiscard]] bool holds(const std::string& cluster) const;
  [[nodiscard]] bool is_required_on(const std::string& cluster) const;
  /// Whether the Work is to stay there, for any reason.
  [[nodiscard]] bool keeps(const std::string& cluster) const {
    return holds(cluster) || is_required_on(cluster);
  }
  bool operator==(const Placing&) const = default;
};

/// Empty for a binding that is absent or being deleted.
[[nodiscard]] Placing read_placing(const std::optional<Object>& binding);
[[nodiscard]] std::int64_t total(const Shares& shares);
/// The targets that have the object and did not before, or have more of its replicas.
[[nodiscard]] Shares gains(const App& app, const Shares& before, Shares after);

[[nodiscard]] std::string cluster_of(const Object& work);
/// The name of the object in a Work.
[[nodiscard]] std::string subject_of(const Object& work);

/// The merge patch from one to the other, without what every write changes.
[[nodiscard]] std::string difference(const Object& before, const Object& after);

}  // namespace simulation
