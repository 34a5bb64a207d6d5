#pragma once

#include <set>
#include <string>
#include <vector>

#include "cli/output/format.hpp"
#include "cli/output/streams.hpp"
#include "core/engine/plan/progress.hpp"
#include "kubeio/os/loop.hpp"

namespace cli {

/// Shows the driver's work on stderr. Live, the running stages are redrawn in place under all that
/// has been written; otherwise each event is a plain line.
class ProgressDisplay final : public core::Progress {
 public:
  struct Options {
    bool live = false;  ///< In colour, too.
    bool dry_run = false;
  };

  ProgressDisplay(kubeio::Loop& loop, const Streams& streams, const kubeio::HintPrinter& hints,
                  Options options);

  void jobs_queued(std::size_t count) override;
  void job_ended(const std::string& task, bool succeeded) override;
  void stage_started(const std::string& task, const std::string& title) override;
  void stage_ended(const std::string& task, bool succeeded) override;
  void step_done(const std::string& task, const core::Step& step) override;
  void step_failed(const std::string& task, const core::Step& step,
                   const kubeio::Error& error) override;
  void waiting(const std::string& task, const std::vector<kubeio::Error>& waits) override;
  void noted(const std::string& task, const core::Note& note) override;

  /// Writes text that is safe to print, and a line break, above the running stages.
  void write_line(const std::string& text);
  /// Makes way for other output. Running stages are drawn again at the next frame.
  void clear();
  /// Ends the stages that are still running, and shows the notes that have not come as progress.
  void finish(const std::vector<core::Note>& notes);

 private:
  struct Running {
    std::string task;
    std::string title;
    kubeio::Time since;
    bool announced = false;          ///< Plain only.
    std::vector<std::string> steps;  ///< Live only: they are written when the stage ends.
    std::vector<kubeio::Error> waits;
  };

  /// How far a run of jobs has come.
  struct Tally {
    std::size_t queued = 0;
    std::size_t done = 0;
    std::size_t failed = 0;
  };

  /// Whether the jobs are too many to show each one's steps: live, they then have a row each.
  [[nodiscard]] bool is_table() const;
  [[nodiscard]] std::string tally_line() const;
  [[nodiscard]] Running* find(const std::string& task);
  [[nodiscard]] std::string heading(const Running& stage) const;
  void write_detail(Running& stage, const std::string& text);
  void write_log(const std::string& task, const std::string& text);
  void show_note(const core::Note& note);
  void count_hidden_deletions();
  void erase_frame();
  void draw_frame();
  void schedule_frame();

  kubeio::Loop& m_loop;
  const Streams& m_streams;
  const kubeio::HintPrinter& m_hints;
  Options m_options;
  Style m_style;
  std::vector<Running> m_running;
  Tally m_tally;
  std::set<std::string> m_jobs;
  std::set<std::string> m_shown_notes;
  std::size_t m_deletions = 0;
  std::size_t m_hidden_deletions = 0;
  std::size_t m_drawn_rows = 0;
  std::size_t m_frame = 0;
  kubeio::Pending m_timer;
};

}  // namespace cli
