#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include "tests/simulation/history.hpp"
#include "tests/simulation/violation.hpp"

// Checks what Karmada's controllers achieve while `guard` runs beside them. `Auditor` checks the
// writes of `guard` itself.
namespace simulation {

/// Reports a copy that Karmada's failover deletes, although `guard` has not let the copy go. Such a
/// loss is excused only if `guard` had no time to prevent it.
class HoldAuditor {
 public:
  HoldAuditor(World& world, const History& history);

  /// Call this after `History::record`.
  [[nodiscard]] std::optional<Violation> audit(const Change& change);

 private:
  /// One time that Karmada stopped keeping a Work, with no change by a user to explain that.
  struct Dropped {
    Time at;
    bool was_warned = false;  ///< The member had had a NoExecute taint for long enough to react.
    /// A `Directly` eviction with a destination, of a copy with no data. `guard` lets such a copy
    /// go as long as the member is Ready.
    bool may_go_if_ready = false;
  };

  void record_binding(const PartHistory& part, const Change& change);
  [[nodiscard]] std::optional<Violation> audit_deletion(const PartHistory& part,
                                                        const std::string& member);
  [[nodiscard]] bool is_changed_by_user(const App& app) const;

  World& m_world;
  const History& m_history;
  /// Whether nothing delays `guard` in this run: there is no noise, and no fault of the control
  /// plane.
  bool m_is_undisturbed;
  std::map<std::pair<std::string, std::string>, Dropped> m_dropped;  ///< By part and member.
  std::set<std::pair<std::string, std::string>> m_given_up;  ///< Cancelled replacements, likewise.
};

}  // namespace simulation
