#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "core/engine/cache/cache.hpp"
#include "core/engine/driver/write_queue.hpp"
#include "core/engine/plan/plan.hpp"
#include "core/engine/plan/progress.hpp"

namespace core {

/// What a driver's tasks share.
struct Runtime {
  Runtime(kubeio::Loop& the_loop, kubeio::Connector connector, Progress& the_progress)
      : loop(the_loop), progress(the_progress), cache(loop, std::move(connector)), outbox(cache) {}

  kubeio::Loop& loop;
  Progress& progress;
  Cache cache;
  Outbox outbox;
  /// How many tasks have a decision due, a write under way or a read unanswered.
  int busy = 0;
  std::function<void(Controller)> start_controller;
};

/// One decision, made again and again: it decides, sends the steps, and decides on the outcome.
/// Any number of changes between two decisions cost one decision, which makes this the work queue.
class Task : public Reader {
 public:
  Task(Runtime& runtime, Outbox::Lane lane);
  ~Task() override;

  void wake() override;

  /// What it waits for, and the writes that are failing.
  [[nodiscard]] std::vector<Error> obstacles() const;

 protected:
  [[nodiscard]] virtual std::string name() const = 0;
  [[nodiscard]] virtual Plan decide(View& view) = 0;
  /// Every read is answered, and the plan has failures or is settled.
  virtual void on_end(Plan plan) = 0;
  /// Writes were refused for good. Returns whether to go on trying.
  [[nodiscard]] virtual bool on_refusal(const std::vector<Error>& errors) = 0;
  virtual void on_attempt(const Step& /*step*/) {}
  virtual void on_done(const Step& /*step*/) {}
  virtual void on_note(const Note& /*note*/) {}

  void note(const Note& note);
  /// Abandons what is under way, and does nothing more until it is woken.
  void halt();

  /// How many of the obstacles, from the first, are the last plan's failures.
  [[nodiscard]] std::size_t failure_count() const;

  Runtime& m_runtime;

 private:
  /// All that a task has only while it writes or waits, or once it has said something. Most of a
  /// fleet's tasks are at rest, and have none of it.
  struct Activity {
    std::vector<Error> failures;  ///< The last plan's.
    std::vector<Error> waits;
    std::set<std::string> said;  ///< Notes, and the names of Events.
    std::set<std::string> given_up;

    std::size_t last_steps = 0;  ///< A hash of the last batch, to notice one that changes nothing.
    int repeats = 0;
    Time answered;
    std::vector<Error> write_errors;
    std::vector<Error> refusals;
    std::string reported;

    std::vector<Step> sent;
    std::vector<kubeio::Pending> writes;  ///< For each that was sent; null once it is answered.
    std::size_t unsettled_writes = 0;
    kubeio::Pending retry;
    kubeio::Pending report;
  };

  [[nodiscard]] Activity& activity();
  [[nodiscard]] bool is_writing() const { return m_activity && m_activity->unsettled_writes > 0; }
  void act_on(Plan& plan);
  void turn();
  [[nodiscard]] Plan make_plan();
  [[nodiscard]] bool is_held_back(const std::vector<Step>& steps);
  void send(std::vector<Step> steps, bool are_records);
  void receive(std::size_t index, bool is_record, const Result<std::optional<Object>>& result);
  void report_waits();
  void update_busy();

  Outbox::Lane m_lane;
  bool m_busy = false;
  Time m_rested;  ///< A slow decision leaves the loop as much time as it took.
  kubeio::Pending m_turn;
  kubeio::Pending m_revisit;
  std::unique_ptr<Activity> m_activity;
};

}  // namespace core
