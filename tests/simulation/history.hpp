#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tests/simulation/world.hpp"

// What the servers have held lately. No controller can know more than its watches have brought, so
// a write that rests on another object is right if that object allowed the write at some moment of
// the last `k_staleness`.
namespace simulation {

/// A value, and those that it had before.
template <class T>
class Recent {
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

  /// Whether the test holds for a span that lasted until that time or longer.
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
  Shares before;
  Names companions;  ///< The clusters that had a Work when it began.
  /// The member was a replacement, and the eviction that made it one has been cancelled.
  bool is_taken_back = false;
};

/// One part on one member.
struct Stay {
  Recent<WorkState> work;
  Recent<bool> is_marked;                  ///< A Work of it is being deleted.
  Recent<std::optional<Version>> healthy;  ///< What the copy runs, while the copy is healthy.
  Recent<bool> owns_claim;
  bool was_unhealthy = false;

  std::optional<Eviction> eviction;
  // Of the last time that its binding let go of the member.
  bool is_released = false;  ///< No Work has been made since.
  bool may_lose_data = false;
  std::optional<Time> moved_away;  ///< By a failover or a drain, and it has not come back.
};

/// One part, everywhere.
struct PartHistory {
  const App& app;
  Part part;
  Recent<Placing> placing;
  Recent<std::string> revision;  ///< Of the template.
  std::map<std::string, Stay> stays;
  Time reshaped;              ///< When its binding last followed its user.
  bool has_finished = false;  ///< A Job, as every controller must know by now.

  [[nodiscard]] const std::string& name() const { return part.ref.name; }
  [[nodiscard]] const Stay& on(const std::string& member) const { return stays.at(member); }
};

struct ClusterHistory {
  Recent<bool> is_ready;
  Recent<bool> evicts;      ///< It has a NoExecute taint.
  bool is_leaving = false;  ///< It is being deleted, or has gone.
};

class History {
 public:
  explicit History(World& world);

  /// Gives the part that the change is about, if there is one.
  PartHistory* record(const Change& change);

  [[nodiscard]] Time now() const { return m_world.loop.now(); }
  /// When "lately" begins.
  [[nodiscard]] Time horizon() const { return now() - k_staleness; }
  [[nodiscard]] bool was_ready(const std::string& member) const {
    return clusters.at(member).is_ready.was(horizon(), true);
  }
  /// Null if the application has no such part.
  [[nodiscard]] const PartHistory* find(const App& app, Part::Role role) const;
  [[nodiscard]] const PartHistory& workload(const App& app) const { return parts.at(app.name); }

  std::map<std::string, PartHistory> parts;  ///< By the template's name.
  std::map<std::string, ClusterHistory> clusters;
  Recent<bool> most_are_ready;

 private:
  void record_cluster(const Change& change);
  void record_work(PartHistory& history, const Change& change);
  void record_member(const Change& change);

  World& m_world;
};

}  // namespace simulation
