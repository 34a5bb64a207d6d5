#pragma once

#include <set>
#include <string>
#include <vector>

#include "cli/output/format.hpp"
#include "cli/output/streams.hpp"
#include "core/engine/plan/progress.hpp"
#include "kubeio/os/loop.hpp"

// The progress that a command shows on stderr while it runs.
namespace cli {

/// Shows the driver's progress in one of two modes. In live mode, the running phases are redrawn in
/// place below all other output. In plain mode, each update is a new line.
///
/// A phase gets one line if it writes or takes long. Only `-v` lists the phase's writes below it.
class ProgressDisplay final : public core::Progress {
 public:
  struct Options {
    bool live = false;  ///< Live mode also uses colour.
    bool dry_run = false;
  };

  ProgressDisplay(kubeio::Loop& loop, const Streams& streams, const kubeio::HintPrinter& hints,
                  Options options);

  void set_verbose(bool verbose) { m_verbose = verbose; }

  void jobs_queued(std::size_t count) override;
  void job_ended(const std::string& task, bool succeeded) override;
  void phase_started(const std::string& task, const std::string& title) override;
  void phase_ended(const std::string& task, bool succeeded) override;
  void step_done(const std::string& task, const core::Step& step) override;
  void step_failed(const std::string& task, const core::Step& step,
                   const kubeio::Error& error) override;
  void waiting(const std::string& task, const std::vector<kubeio::Error>& waits) override;
  void noted(const std::string& task, const core::Note& note) override;

  /// Writes a line above the running phases. The caller must have escaped control characters.
  void write_line(const std::string& text);
  /// Erases the running phases, so that other output can be written. The next frame redraws them.
  void clear();
  /// Marks the phases that are still running as failed, and shows the notes not yet shown.
  void finish(const std::vector<core::Note>& notes);

 private:
  struct Running {
    std::string task;
    std::string title;
    kubeio::Time since;
    bool is_announced = false;
    std::vector<std::string> steps;     ///< In live mode: the lines to write when the phase ends.
    std::vector<kubeio::Error> waits;   ///< In live mode: the current waits.
    std::set<std::string> shown_waits;  ///< In plain mode: the waits that have been reported.
  };

  /// Counts the jobs of one `Driver::run`.
  struct JobCounts {
    std::size_t queued = 0;
    std::size_t done = 0;
    std::size_t failed = 0;
  };

  /// Whether live mode has too many jobs to show their writes. Each job then gets a single row.
  [[nodiscard]] bool is_table() const;
  [[nodiscard]] std::string job_counts_line() const;
  [[nodiscard]] Running* find(const std::string& task);
  [[nodiscard]] std::string heading(const Running& phase) const;
  /// Gives the phase a line: now in plain mode, and when the phase ends in live mode.
  void announce(Running& phase);
  void write_detail(Running& phase, const std::string& text);
  void write_new_waits(Running& phase, std::vector<kubeio::Error> waits);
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
  bool m_verbose = false;
  std::vector<Running> m_running;
  std::string m_last_announced_task;
  JobCounts m_job_counts;
  std::set<std::string> m_jobs;
  std::set<std::string> m_shown_notes;
  std::size_t m_deletions = 0;
  std::size_t m_hidden_deletions = 0;
  std::size_t m_drawn_rows = 0;
  std::size_t m_frame = 0;
  kubeio::CancelHandle m_timer;
};

}  // namespace cli
