#include "cli/output/terminal.hpp"

#include <cerrno>
#include <cstring>

#include <poll.h>
#include <unistd.h>

#include "cli/output/report.hpp"
#include "commands/printers/sanitize.hpp"
#include "kubeio/base/text.hpp"
#include "kubeio/os/files.hpp"

namespace cli {
namespace {

using commands::printable;
using kubeio::variable;

Style style_for(const Stream& stream, const kubeio::StringMap& environment) {
  return {.colour = stream.is_terminal && variable(environment, "NO_COLOR").empty() &&
                    variable(environment, "TERM") != "dumb"};
}

}  // namespace

Terminal::Terminal(kubeio::EventLoop& loop, const Streams& streams,
                   const kubeio::StringMap& environment, OutputMode mode)
    : m_loop(loop),
      m_streams(streams),
      m_mode(std::move(mode)),
      m_out_style(style_for(streams.out, environment)),
      m_err_style(style_for(streams.err, environment)),
      m_can_ask(streams.keyboard >= 0 && streams.err.is_terminal &&
                variable(environment, "CI").empty()),
      m_progress(loop, streams, hints(), {.live = m_err_style.colour, .dry_run = m_mode.dry_run}) {}

void Terminal::print(std::string_view text) {
  if (!m_mode.json) {
    // A script that reads a value through a pipe needs the exact bytes.
    write_out(m_streams.out.is_terminal ? printable(text) : std::string(text));
  }
}

void Terminal::say(std::string_view line) {
  m_progress.write_line(printable(line));
}

bool Terminal::confirm(std::string_view question) {
  if (!m_can_ask) {
    return false;
  }
  m_progress.clear();
  m_streams.err.write(printable(question) + " [y/N] ");
  std::string answer;
  bool ended = false;
  const auto reading = m_loop.when_ready(m_streams.keyboard, POLLIN, [&](short /*events*/) {
    char typed = '\0';
    ended = ended || read(m_streams.keyboard, &typed, 1) != 1 || typed == '\n';
    answer += typed;
  });
  m_interrupted = !m_loop.run_until([&] { return ended; });
  if (!answer.ends_with('\n')) {
    m_streams.err.write("\n");
    return false;
  }
  return kubeio::contains({"y", "yes"}, kubeio::lower_case(kubeio::trim(answer)));
}

int Terminal::finish(commands::Report report) {
  auto& outcome = report.outcome;
  if (m_interrupted) {  // The prompt was interrupted, which `confirm` returned as "no".
    outcome.errors = {{.kind = kubeio::ErrorKind::interrupted, .cause = "interrupted"}};
  }
  drop_duplicates(outcome, hints());
  m_progress.finish(outcome.notes);
  if (report.has_private_key) {
    m_streams.out.make_private();
  }
  write_out(m_mode.json ? printable(json_report(report, hints(), m_mode.command, m_mode.dry_run))
                        : text_report(report, hints(), m_mode.dry_run, m_out_style));
  // EPIPE is no error: a reader such as `head` has all that it wanted, unless the output is a
  // credential that exists nowhere else. Any other failure, such as a full disk, has lost output.
  if (m_write_error != 0 && (m_write_error != EPIPE || report.undo_if_unprinted)) {
    outcome.errors.push_back(
        {.cause = std::string("cannot write to stdout: ") + std::strerror(m_write_error)});
    if (report.undo_if_unprinted) {
      const auto errors = report.undo_if_unprinted();
      outcome.errors.insert(outcome.errors.end(), errors.begin(), errors.end());
    }
  }
  for (const auto& error : outcome.errors) {
    m_progress.write_line(error_text(error, hints(), m_err_style));
  }
  return exit_code(report);
}

void Terminal::write_out(std::string_view text) {
  if (m_write_error == 0 && !text.empty()) {
    m_progress.clear();
    m_write_error = m_streams.out.write(text);
  }
}

}  // namespace cli
