#pragma once

#include <map>
#include <optional>
#include <string>

#include "tests/simulation/history.hpp"
#include "tests/simulation/violation.hpp"

// The auditor, which checks every write of a simulation against the guarantees in docs/outages.md.
namespace simulation {

/// Checks each write, using only the servers' objects and the script.
class Auditor {
 public:
  explicit Auditor(World& world) : history(world), m_world(world) {}

  void audit(const Change& change);
  /// Attributes all further writes of `k_command` to this drain or detach.
  void begin_command(const Incident& incident);
  void report(std::optional<Violation> found);
  /// Whether a detach of the member has changed anything.
  [[nodiscard]] bool is_detaching(const std::string& cluster) const;

  History history;
  /// The first violation that was found, if any.
  std::optional<Violation> violation;

 private:
  /// One write to a binding.
  struct BindingWrite {
    PartHistory& part;
    const Object& binding;
    BindingSpec from;
    BindingSpec to;
    const Incident* drain = nullptr;  ///< The drain that made the write, or null.
    /// Whether the write follows a user's change: a new placement, a new number of replicas, or the
    /// deletion of a target Cluster.
    bool follows_user_change = false;
    bool is_cancellation = false;  ///< Whether a cluster that was being evicted is a target again.
    bool is_by_karmada = false;
  };
  struct Detach {
    const Incident* incident = nullptr;
    /// When the first run that wrote anything began. Until a run writes, when the latest run began.
    Time began;
    bool has_written = false;
  };

  [[nodiscard]] bool is_by_karmada(const Change& change) const;
  void audit_write(const Change& change);
  void audit_cluster(const Change& change);
  [[nodiscard]] bool only_drops_detached(const Change& change) const;
  void audit_unsupported_field(const PartHistory& part, const Change& change);
  void audit_binding(PartHistory& part, const Change& change);
  void audit_gained_targets(const BindingWrite& write);
  void audit_target_removal(const BindingWrite& write, const std::string& cluster);
  void audit_eviction(const BindingWrite& write, const std::string& cluster);
  void audit_release(const BindingWrite& write, const std::string& cluster);
  void audit_task_end(const BindingWrite& write, const std::string& cluster);
  void audit_work_deletion(const PartHistory& part, const Object& work);
  void audit_work_gone(const PartHistory& part, const Object& work);
  void audit_copy(const PartHistory& part, const Change& change);
  void audit_detached_copy(const PartHistory& part, const std::string& cluster);
  void audit_copy_creation(const PartHistory& part, const std::string& cluster);

  void require(bool holds, Guarantee guarantee, const std::string& otherwise);
  [[nodiscard]] bool has_event(const std::string& about_uid, const std::string& mentioning);

  World& m_world;
  const Incident* m_command = nullptr;
  std::map<std::string, Detach> m_detaches;  ///< By member.
};

}  // namespace simulation
