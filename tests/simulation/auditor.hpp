#pragma once

#include <map>
#include <optional>
#include <string>

#include "tests/simulation/history.hpp"
#include "tests/simulation/violation.hpp"

namespace simulation {

/// Judges each write, from the servers' objects and the script alone.
class Auditor {
 public:
  explicit Auditor(World& world) : history(world), m_world(world) {}

  void audit(const Change& change);
  /// The writes of `k_command` are this incident's from now on.
  void begin_command(const Incident& incident);
  void report(std::optional<Violation> found);
  /// Whether a detach of the member has changed anything.
  [[nodiscard]] bool is_detaching(const std::string& cluster) const;

  History history;
  /// The first, if there has been one.
  std::optional<Violation> violation;

 private:
  /// One write to a binding.
  struct Move {
    PartHistory& part;
    const Object& binding;
    Placing from;
    Placing to;
    const Incident* drain = nullptr;  ///< If a drain has made the write.
    bool is_asked = false;  ///< Whether the user's placement or replicas had yet to be followed.
    bool is_cancellation = false;
  };
  struct Detach {
    const Incident* incident = nullptr;
    Time began;  ///< Its latest run, while none has written anything.
    bool has_written = false;
  };

  void audit_cluster(const Change& change);
  [[nodiscard]] bool only_drops_detached(const Change& change) const;
  void audit_understanding(const PartHistory& part, const Change& change);
  void audit_binding(PartHistory& part, const Change& change);
  void audit_gains(const Move& move);
  void audit_departure(const Move& move, const std::string& cluster);
  void audit_eviction(const Move& move, const std::string& cluster);
  void audit_release(const Move& move, const std::string& cluster);
  void audit_task_end(const Move& move, const std::string& cluster);
  void audit_work_deletion(const PartHistory& part, const Object& work);
  void audit_work_end(const PartHistory& part, const Object& work);
  void audit_copy(const PartHistory& part, const Change& change);
  void audit_detached_copy(const PartHistory& part, const std::string& cluster);
  void audit_start(const PartHistory& part, const std::string& cluster);

  void require(bool holds, Promise promise, const std::string& otherwise);
  [[nodiscard]] bool has_event(const std::string& about_uid, const std::string& mentioning);

  World& m_world;
  const Incident* m_command = nullptr;
  std::map<std::string, Detach> m_detaches;  ///< By member.
};

}  // namespace simulation
