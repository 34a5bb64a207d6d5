#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tests/simulation/world.hpp"

// The earlier states of the templates, bindings, Works, Clusters and copies in a simulation.
//
// A controller knows only what its watches have delivered. So a write that depends on another
// object is correct if that object allowed the write at some moment in the last `k_staleness`.
namespace simulation {

/// A value with all its earlier values, and the span of time for which each was current.
template <class T>
class ValueHistory {
 public:
  struct Span {
    T value{};
    Time from;
    Time until = Time::max();
  };

  [[nodiscard]] const T& current() const { return m_spans.back().value; }

  void set(T value, Time now) {
    if (value != current()) {
      m_spans.back().until = now;
      m_spans.push_back({std::move(value), now});
    }
  }

  /// Whether `test` holds for the current span, or for a span that ended at or after `since`.
  template <class Test>
  [[nodiscard]] bool any_span(Time since, Test test) const {
    const auto older = std::find_if(m_spans.rbegin(), m_spans.rend(),
                                    [&](const Span& span) { return span.until < since; });
    return std::any_of(m_spans.rbegin(), older, test);
  }
  template <class Test>
  [[nodiscard]] bool any(Time since, Test test) const {
    return any_span(since, [&](const Span& span) { return test(span.value); });
  }
  [[nodiscard]] bool was(Time since, const T& wanted) const {
    return any(since, [&](const T& value) { return value == wanted; });
  }

 private:
  std::vector<Span> m_spans{Span()};
};

/// The last eviction of a part from a member.
struct Eviction {
  Time began;
  ReplicasByCluster before;  ///< The binding's targets before the eviction.
  Names clusters_with_work;  ///< The clusters that had a Work when the eviction began.
  /// The copy on the member was a replacement in another eviction, which has been cancelled.
  bool is_cancelled_replacement = false;
};

/// The history of one part on one member.
struct CopyHistory {
  ValueHistory<WorkState> work;
  ValueHistory<bool> has_terminating_work;       ///< A Work for the part is terminating.
  ValueHistory<std::optional<Version>> healthy;  ///< The copy's version while it is healthy.
  ValueHistory<bool> owns_claim;
  bool was_unhealthy = false;

  std::optional<Eviction> eviction;
  // The remaining fields describe the last time that the binding released the member, which means
  // that the binding stopped keeping a Work there.
  bool is_released = false;    ///< The member was released, and no Work has been created since.
  bool may_lose_data = false;  ///< A user asked for the release, or passed `--delete-volumes`.
  /// When a failover or a drain released the member. Empty once the binding keeps a Work there
  /// again.
  std::optional<Time> moved_away_at;
};

/// The history of one part, on the control plane and on every member.
struct PartHistory {
  const App& app;
  Part part;
  ValueHistory<BindingSpec> binding_spec;
  ValueHistory<std::string> revision;  ///< The template's revision.
  std::map<std::string, CopyHistory> copies;
  Time rescheduled_at;  ///< When the binding was last rescheduled for a user's change.
  /// The part is a Job, and every controller must know by now that the Job has finished.
  bool has_finished = false;

  [[nodiscard]] const std::string& name() const { return part.ref.name; }
  [[nodiscard]] const CopyHistory& on(const std::string& member) const { return copies.at(member); }
};

struct ClusterHistory {
  ValueHistory<bool> is_ready;
  ValueHistory<bool> has_no_execute_taint;  ///< The Cluster has a NoExecute taint.
  bool is_terminating_or_gone = false;      ///< The Cluster is terminating, or is gone.
};

class History {
 public:
  explicit History(World& world);

  /// Records the change. Returns the history of the part that the change concerns, or null.
  PartHistory* record(const Change& change);

  [[nodiscard]] Time now() const { return m_world.loop.now(); }
  /// The time of the oldest state that a controller's cache may still show.
  [[nodiscard]] Time oldest_cached_time() const { return now() - k_staleness; }
  [[nodiscard]] bool was_ready(const std::string& member) const {
    return clusters.at(member).is_ready.was(oldest_cached_time(), true);
  }
  /// Null if the application has no such part.
  [[nodiscard]] const PartHistory* find(const App& app, Part::Role role) const;
  [[nodiscard]] const PartHistory& workload(const App& app) const { return parts.at(app.name); }

  std::map<std::string, PartHistory> parts;  ///< By the template's name.
  std::map<std::string, ClusterHistory> clusters;
  ValueHistory<bool> most_are_ready;

 private:
  void record_cluster(const Change& change);
  void record_work(PartHistory& history, const Change& change);
  void record_member(const Change& change);

  World& m_world;
};

}  // namespace simulation
