#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/engine/plan/plan.hpp"

// How a change to something that was read finds the decisions that read it.
namespace core {

class Reader;

/// The readers of one thing. Their order follows from what has happened and from no address, so
/// that a simulation replays exactly.
class Topic {
 public:
  Topic() = default;
  Topic(const Topic&) = delete;
  Topic& operator=(const Topic&) = delete;
  ~Topic();

  void wake() const;
  [[nodiscard]] bool has_readers() const { return !m_seats.empty(); }

 private:
  friend Reader;
  struct Seat {
    Reader* reader;
    std::size_t link;  ///< Which of the reader's links leads here.
  };

  std::vector<Seat> m_seats;
  std::uint64_t m_last_decision = 0;  ///< That read it.
};

/// Whoever decides. It is woken when something that its last decision read has changed.
///
/// A decision mostly reads what the one before it did, and in the same order. So the links to the
/// topics are kept for as long as they agree, and deciding again changes none.
class Reader {
 public:
  Reader() = default;
  Reader(const Reader&) = delete;
  Reader& operator=(const Reader&) = delete;
  virtual ~Reader() { unlink_from(0); }

  /// Must not decide, or read, before it returns.
  virtual void wake() = 0;

  void begin_decision();
  void subscribe(Topic& topic);
  /// Lets go of the topics and the answers that the decision has not asked for.
  void end_decision();
  /// Keeps the earlier facts and answers, which a decision that was cut short has not come to.
  void keep_memory();
  /// As a decision that reads nothing.
  void forget();

  /// Gives the time since which every decision has stated the fact.
  [[nodiscard]] Time state(const std::string& fact, Time now);
  void remember(Answer answer);
  /// The last answer to a write to the object.
  [[nodiscard]] std::optional<Answer> recall(const Site& site, const ObjectRef& ref);

  /// The reads of the last decision that have had no answer yet.
  std::vector<Error> unanswered;
  /// When one of them will be given up on.
  std::optional<Time> impatient_at;
  Streak streak;

 private:
  friend Topic;
  struct Link {
    Topic* topic;  ///< Null once it has gone.
    std::size_t seat;
  };
  /// What one decision leaves to the next. Most leave nothing.
  struct Memory {
    std::map<std::string, Time> facts;
    std::map<std::string, Time> earlier_facts;
    std::map<std::string, Answer> answers;
    std::map<std::string, Answer> earlier_answers;
  };

  void unlink_from(std::size_t first);
  Memory& memory();

  std::vector<Link> m_links;
  std::size_t m_confirmed = 0;  ///< How many of the links this decision has read.
  std::uint64_t m_decision = 0;
  std::unique_ptr<Memory> m_memory;
};

}  // namespace core
