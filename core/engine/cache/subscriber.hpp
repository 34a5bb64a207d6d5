#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/engine/plan/plan.hpp"

// Tracks what each reconcile has read, so that a change wakes only the tasks that depend on it.
// This replaces the event handlers and map functions that a controller-runtime controller declares.
namespace core {

class Subscriber;

/// The subscribers to one piece of cached data. Their order depends only on past operations and
/// never on memory addresses, so that a simulation is reproducible.
class Topic {
 public:
  Topic() = default;
  Topic(const Topic&) = delete;
  Topic& operator=(const Topic&) = delete;
  ~Topic();

  void wake() const;
  [[nodiscard]] bool has_subscribers() const { return !m_subscriptions.empty(); }

 private:
  friend Subscriber;
  struct Subscription {
    Subscriber* subscriber;
    std::size_t link;  ///< The index of the subscriber's link to this topic.
  };

  std::vector<Subscription> m_subscriptions;
  /// The ID of the last reconcile that subscribed to this topic.
  std::uint64_t m_last_reconcile_id = 0;
};

/// A task or a memo. It is woken when something that its last reconcile read has changed.
///
/// A reconcile usually reads the same data in the same order as the previous one. The links to the
/// topics are therefore kept up to the first difference, and an identical reconcile changes no
/// link.
class Subscriber {
 public:
  Subscriber() = default;
  Subscriber(const Subscriber&) = delete;
  Subscriber& operator=(const Subscriber&) = delete;
  virtual ~Subscriber() { unlink_from(0); }

  /// An implementation must not reconcile or read from the cache before it returns.
  virtual void wake() = 0;

  void begin_reconcile();
  void subscribe(Topic& topic);
  /// Drops the subscriptions, facts and write results that this reconcile did not use.
  void end_reconcile();
  /// Keeps the previous reconcile's facts and write results. Call this when a reconcile was aborted
  /// before it could use them.
  void keep_carried_state();
  /// Drops all subscriptions, facts and write results, as a reconcile that reads nothing would.
  void forget();

  /// Notes that the fact is true now, and returns the time since which every reconcile has noted
  /// it.
  [[nodiscard]] Time true_since(const std::string& fact, Time now);
  void store_write_result(WriteResult write_result);
  /// The result of the last write to the object.
  [[nodiscard]] std::optional<WriteResult> find_write_result(const Endpoint& endpoint,
                                                             const ObjectRef& ref);

  /// The reads of the last reconcile that are still pending.
  std::vector<Error> pending_reads;
  /// The earliest time at which a pending `View::get_within` times out.
  std::optional<Time> read_deadline;
  WriteStreak streak;

 private:
  friend Topic;
  struct Link {
    Topic* topic;  ///< Null once the topic has been destroyed.
    std::size_t subscription;
  };
  /// The state that one reconcile passes to the next. It is allocated on demand, because most
  /// reconciles have none.
  struct CarriedState {
    std::map<std::string, Time> facts;
    std::map<std::string, Time> earlier_facts;
    std::map<std::string, WriteResult> write_results;
    std::map<std::string, WriteResult> earlier_write_results;
  };

  void unlink_from(std::size_t first);
  CarriedState& carried_state();

  std::vector<Link> m_links;
  std::size_t m_confirmed = 0;  ///< How many of the links this reconcile has used so far.
  std::uint64_t m_reconcile_id = 0;
  std::unique_ptr<CarriedState> m_carried_state;
};

}  // namespace core
