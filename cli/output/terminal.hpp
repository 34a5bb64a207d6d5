#pragma once

#include "cli/output/progress.hpp"
#include "cli/output/streams.hpp"
#include "commands/util/command.hpp"

// The implementation of `commands::Console` for the process's streams.
namespace cli {

/// What the command line asks of the output.
struct OutputMode {
  std::string command;
  bool json = false;
  bool dry_run = false;
};

/// The console of one command. `finish` prints the command's report.
class Terminal final : public commands::Console {
 public:
  Terminal(kubeio::EventLoop& loop, const Streams& streams, const kubeio::StringMap& environment,
           OutputMode mode);

  [[nodiscard]] core::Progress& progress() override { return m_progress; }
  void print(std::string_view text) override;
  [[nodiscard]] bool is_closed() const override { return m_write_error != 0; }
  void say(std::string_view line) override;
  [[nodiscard]] bool can_ask() const override { return m_can_ask; }
  [[nodiscard]] bool confirm(std::string_view question) override;

  /// Whether progress lists every object that a phase writes or waits for, as `-v` asks.
  void set_verbose(bool verbose) { m_progress.set_verbose(verbose); }
  /// Prints the report and the errors, and returns the exit code.
  [[nodiscard]] int finish(commands::Report report);

 private:
  void write_out(std::string_view text);

  kubeio::EventLoop& m_loop;
  const Streams& m_streams;
  OutputMode m_mode;
  Style m_out_style;
  Style m_err_style;
  bool m_can_ask;
  ProgressDisplay m_progress;
  bool m_interrupted = false;
  int m_write_error = 0;
};

}  // namespace cli
