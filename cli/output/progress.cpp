#include "cli/output/progress.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include <fmt/core.h>

#include "commands/printers/sanitize.hpp"

namespace cli {
namespace {

using namespace std::chrono_literals;
using commands::printable_line;
using commands::shortened;

constexpr auto k_frame_interval = 100ms;
constexpr auto k_min_shown_duration = 300ms;
constexpr std::size_t k_deletions_shown = 20;
constexpr std::size_t k_waits_shown = 5;
constexpr std::size_t k_jobs_in_detail = 2;
constexpr std::array k_spinner{"⠋", "⠙", "⠹", "⠸", "⠼", "⠴", "⠦", "⠧", "⠇", "⠏"};

std::string seconds(kubeio::Duration elapsed) {
  return fmt::format("{:.1f}s", std::chrono::duration<double>(elapsed).count());
}

std::string wait_text(const kubeio::Error& wait) {
  return "waiting: " + summary_of(wait);
}

/// Returns the lines below a phase's spinner: what the phase waits for, or else its latest write.
std::vector<std::string> details(const std::vector<kubeio::Error>& waits,
                                 const std::vector<std::string>& steps) {
  std::vector<std::string> lines;
  for (const auto& wait : waits) {
    if (lines.size() == k_waits_shown) {
      lines.push_back(fmt::format("and {} more", waits.size() - k_waits_shown));
      break;
    }
    lines.push_back(wait_text(wait));
  }
  if (lines.empty() && !steps.empty()) {
    lines.push_back(steps.back());
  }
  return lines;
}

}  // namespace

ProgressDisplay::ProgressDisplay(kubeio::Loop& loop, const Streams& streams,
                                 const kubeio::HintPrinter& hints, Options options)
    : m_loop(loop), m_streams(streams), m_hints(hints), m_options(options), m_style{options.live} {}

void ProgressDisplay::jobs_queued(std::size_t count) {
  m_job_counts = {.queued = count};
}

void ProgressDisplay::job_ended(const std::string& /*task*/, bool succeeded) {
  ++(succeeded ? m_job_counts.done : m_job_counts.failed);
  if (is_table() && m_job_counts.done + m_job_counts.failed == m_job_counts.queued) {
    write_line(job_counts_line());
  }
}

bool ProgressDisplay::is_table() const {
  return m_options.live && m_job_counts.queued > k_jobs_in_detail;
}

std::string ProgressDisplay::job_counts_line() const {
  const auto [queued, done, failed] = m_job_counts;
  return fmt::format("{} of {} done{}", done, queued,
                     failed > 0 ? ", " + m_style.red(fmt::format("{} failed", failed)) : "");
}

void ProgressDisplay::phase_started(const std::string& task, const std::string& title) {
  phase_ended(task, true);
  m_jobs.insert(task);
  m_running.push_back({.task = task, .title = title, .since = m_loop.now()});
  if (m_options.live && !m_timer) {
    schedule_frame();
  }
}

void ProgressDisplay::phase_ended(const std::string& task, bool succeeded) {
  const Running* found = find(task);
  if (found == nullptr) {
    return;
  }
  const Running phase = *found;
  std::erase_if(m_running, [&](const Running& other) { return other.task == phase.task; });
  if (is_table() && succeeded) {
    return;
  }
  clear();
  const auto elapsed = m_loop.now() - phase.since;
  if (m_options.live && (!succeeded || phase.is_announced || elapsed >= k_min_shown_duration)) {
    write_line(fmt::format("{} {} {}", succeeded ? m_style.green("✓") : m_style.red("✗"),
                           heading(phase), m_style.dim(seconds(elapsed))));
    for (const auto& step : phase.steps) {
      write_line("    " + m_style.dim(step));
    }
  }
  draw_frame();
}

void ProgressDisplay::step_done(const std::string& task, const core::Step& step) {
  if (m_options.dry_run) {
    return;
  }
  Running* phase = find(task);
  if (phase == nullptr) {
    // A controller has no phases, and no other output names its writes.
    write_log(task, step_as_done(step) + ": " + printable_line(step.reason));
  } else if (m_verbose) {
    write_detail(*phase, step_as_done(step));
  } else if (!phase->is_announced) {
    announce(*phase);
  }
}

void ProgressDisplay::step_failed(const std::string& task, const core::Step& step,
                                  const kubeio::Error& error) {
  const std::string text = fmt::format("could not {}, and will try again: {}", step_to_do(step),
                                       printable_line(error.cause));
  if (Running* phase = find(task)) {
    write_detail(*phase, text);
  } else {
    write_log(task, text);
  }
}

void ProgressDisplay::waiting(const std::string& task, const std::vector<kubeio::Error>& waits) {
  Running* phase = find(task);
  if (phase == nullptr) {
    for (const auto& wait : waits) {
      const std::string next = printable_line(m_hints.text(wait.next));
      write_log(task, wait_text(wait) + (next.empty() ? "" : "; next: " + next));
    }
  } else if (m_options.live) {
    phase->waits = waits;
  } else {
    write_new_waits(*phase, waits);
  }
}

void ProgressDisplay::noted(const std::string& task, const core::Note& note) {
  const bool is_controller = m_running.empty() && !task.empty() && !m_jobs.contains(task);
  if (!is_result(note)) {
    show_note(note);
  } else if (is_controller && !m_options.dry_run) {
    // A controller never ends and so has no report. Its notes are logged instead.
    write_log(task, note_text(note, m_style));
  }
}

void ProgressDisplay::write_line(const std::string& text) {
  clear();
  m_streams.err.write(text + "\n");
}

void ProgressDisplay::clear() {
  erase_frame();
  count_hidden_deletions();
}

void ProgressDisplay::finish(const std::vector<core::Note>& notes) {
  while (!m_running.empty()) {
    phase_ended(std::string(m_running.front().task), false);
  }
  for (const auto& note : notes) {
    noted("", note);
  }
  clear();
}

ProgressDisplay::Running* ProgressDisplay::find(const std::string& task) {
  const auto found = std::find_if(m_running.begin(), m_running.end(),
                                  [&](const Running& phase) { return phase.task == task; });
  return found == m_running.end() ? nullptr : &*found;
}

std::string ProgressDisplay::heading(const Running& phase) const {
  const bool ambiguous = m_jobs.size() > 1 && phase.title.find(phase.task) == std::string::npos;
  return printable_line(ambiguous ? phase.task + ": " + phase.title : phase.title);
}

void ProgressDisplay::announce(Running& phase) {
  // The output of parallel jobs interleaves, so a phase repeats its heading after another's.
  if (!m_options.live && (!phase.is_announced || m_last_announced_task != phase.task)) {
    write_line(heading(phase));
  }
  phase.is_announced = true;
  m_last_announced_task = phase.task;
}

void ProgressDisplay::write_detail(Running& phase, const std::string& text) {
  announce(phase);
  if (m_options.live) {
    phase.steps.push_back(text);
  } else {
    write_line("  " + text);
  }
}

void ProgressDisplay::write_new_waits(Running& phase, std::vector<kubeio::Error> waits) {
  std::erase_if(
      waits, [&](const auto& wait) { return !phase.shown_waits.insert(wait_text(wait)).second; });
  std::map<std::pair<std::string, std::string>, std::size_t> counts;  // By cluster and cause.
  for (const auto& wait : waits) {
    ++counts[{wait.cluster, wait.cause}];
  }
  for (const auto& wait : waits) {
    // Without -v, only the first wait with each cause gets a line, which counts the others.
    const std::size_t count = m_verbose ? 1 : std::exchange(counts[{wait.cluster, wait.cause}], 0);
    if (count > 0) {
      const std::string others = count > 1 ? fmt::format(" (and {} more like it)", count - 1) : "";
      // The advice is worded for the error that ends the wait, and the command is still running.
      const std::string advice = m_hints.text(wait.next);
      const std::string next = advice.empty() ? "" : "if this wait does not end: " + advice;
      write_detail(phase, wait_text(wait) + others + next_step(next, "    "));
    }
  }
}

void ProgressDisplay::write_log(const std::string& task, const std::string& text) {
  write_line(fmt::format("{} {}: {}", m_style.dim(kubeio::format_time(m_loop.now())),
                         printable_line(task), text));
}

void ProgressDisplay::show_note(const core::Note& note) {
  const bool deleting = note.kind == core::Note::Kind::deleting;
  const std::string text = note_text(note, m_style) + next_step(m_hints.text(note.next));
  if ((deleting && m_options.dry_run) || !m_shown_notes.insert(text).second) {
    return;
  }
  if (deleting && !note.is_data_loss && ++m_deletions > k_deletions_shown) {
    ++m_hidden_deletions;
    return;
  }
  write_line(text);
}

void ProgressDisplay::count_hidden_deletions() {
  if (m_hidden_deletions > 0) {
    m_streams.err.write(fmt::format("{} {} more; --dry-run lists them all\n",
                                    m_style.yellow("will delete:"),
                                    std::exchange(m_hidden_deletions, 0)));
  }
}

void ProgressDisplay::erase_frame() {
  if (m_drawn_rows > 0) {
    m_streams.err.write(fmt::format("\r\x1b[{}A\x1b[J", std::exchange(m_drawn_rows, 0)));
  }
}

void ProgressDisplay::draw_frame() {
  if (!m_options.live) {
    return;
  }
  const WindowSize window = m_streams.window();
  const auto room = [&](std::size_t taken) {
    return std::max(window.columns, taken + 2) - taken - 1;
  };
  std::vector<std::string> rows;
  std::size_t width = 0;
  if (is_table() && !m_running.empty()) {
    rows.push_back(job_counts_line());
    for (const auto& phase : m_running) {
      width = std::max(width, phase.task.size());
    }
  }
  for (const auto& phase : m_running) {
    const std::string elapsed = seconds(m_loop.now() - phase.since);
    const std::string text =
        is_table() ? fmt::format("{:{}}  {}", printable_line(phase.task), width,
                                 phase.waits.empty() ? printable_line(phase.title)
                                                     : printable_line(phase.waits.front().cause))
                   : heading(phase);
    rows.push_back(fmt::format("{} {} {}", m_style.cyan(k_spinner.at(m_frame % k_spinner.size())),
                               shortened(text, room(elapsed.size() + 3)), m_style.dim(elapsed)));
    for (const auto& line :
         is_table() ? std::vector<std::string>() : details(phase.waits, phase.steps)) {
      rows.push_back("    " + m_style.dim(shortened(line, room(4))));
    }
  }
  // Only rows that are on the screen and take one line can be erased. So the frame is cut to the
  // window's height, and line wrapping is turned off, since wide characters can overflow a row.
  rows.resize(std::min(rows.size(), window.rows - 1));
  std::string frame = m_drawn_rows > 0 ? fmt::format("\r\x1b[{}A", m_drawn_rows) : "";
  for (const auto& row : rows) {
    frame += "\x1b[?7l" + row + "\x1b[K\x1b[?7h\n";
  }
  m_drawn_rows = rows.size();
  if (!frame.empty()) {
    m_streams.err.write(frame + "\x1b[J");
  }
}

void ProgressDisplay::schedule_frame() {
  m_timer = m_loop.after(k_frame_interval, [this] {
    ++m_frame;
    draw_frame();
    if (m_running.empty()) {
      m_timer.reset();
    } else {
      schedule_frame();
    }
  });
}

}  // namespace cli
