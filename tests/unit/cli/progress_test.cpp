#include "cli/output/progress.hpp"

#include <doctest/doctest.h>

#include "core/api/kinds.hpp"
#include "core/engine/memory/virtual_loop.hpp"

namespace {

using namespace std::chrono_literals;
using Kind = core::Note::Kind;

struct Screen {
  explicit Screen(cli::ProgressDisplay::Options options) : display(loop, streams, hints, options) {}

  [[nodiscard]] bool shows(const std::string& part) const {
    return text.find(part) != std::string::npos;
  }

  std::string text;
  core::VirtualLoop loop;
  cli::Streams streams{.err = {.write =
                                   [this](auto more) {
                                     text += more;
                                     return 0;
                                   }},
                       .window = [] { return cli::WindowSize{.columns = 40}; }};
  kubeio::HintPrinter hints;
  cli::ProgressDisplay display;
  core::Step step{
      .endpoint = {"m"}, .write = {.ref = {core::kinds::k_secret, "ns", "x"}}, .reason = "why"};
};

}  // namespace

TEST_CASE("plain progress has one line for each phase that writes, also among parallel jobs") {
  Screen screen({});
  screen.display.phase_started("a", "Reading");
  screen.display.phase_ended("a", true);
  screen.display.phase_started("a", "Writing");
  screen.display.phase_started("b", "Writing");
  for (const char* task : {"a", "a", "b", "a", "b"}) {
    screen.display.step_done(task, screen.step);
  }
  CHECK(screen.text == "a: Writing\nb: Writing\n");

  screen.text.clear();
  screen.display.step_failed("a", screen.step, {.cause = "no"});
  screen.display.phase_ended("a", true);
  screen.display.phase_started("a", "Next");
  screen.display.step_done("a", screen.step);
  CHECK(screen.text ==
        "a: Writing\n  could not create Secret ns/x on m, and will try again: no\na: Next\n");
}

TEST_CASE("a phase reports each wait once, and without -v groups the waits of one cause") {
  const auto progress = [](bool verbose) {
    Screen screen({});
    screen.display.set_verbose(verbose);
    const auto held = [](const char* name) {
      return kubeio::Error{.object = name, .cause = "held"};
    };
    screen.display.phase_started("a", "Slow");
    screen.display.waiting("a", {held("x"), {.cause = "other"}, held("y")});
    screen.display.waiting("a", {held("y")});
    screen.display.waiting("a", {held("x"), held("z")});
    return screen.text;
  };
  CHECK(progress(false) ==
        "Slow\n  waiting: x: held (and 1 more like it)\n  waiting: other\n  waiting: z: held\n");
  CHECK(progress(true) ==
        "Slow\n  waiting: x: held\n  waiting: other\n  waiting: y: held\n  waiting: z: held\n");
}

TEST_CASE("live progress shows a quick phase that writes, and lists its writes only with -v") {
  for (const bool verbose : {false, true}) {
    Screen screen({.live = true});
    screen.display.set_verbose(verbose);
    screen.display.phase_started("a", "Writing");
    screen.display.step_done("a", screen.step);
    screen.loop.run_for(150ms);
    screen.display.phase_ended("a", true);
    CHECK(screen.shows("✓\x1b[0m Writing"));
    CHECK(screen.shows("created Secret ns/x on m") == verbose);
  }
}

TEST_CASE("plain progress with -v shows a phase's title, its writes, and each wait once") {
  Screen screen({});
  screen.display.set_verbose(true);
  screen.display.phase_started("a", "Idle");
  screen.display.phase_ended("a", true);
  screen.display.phase_started("a", "Busy");
  screen.display.step_done("a", screen.step);
  screen.display.waiting("a", {{.cause = "one", .next = "look"}});
  screen.display.waiting("a", {{.cause = "one", .next = "look"}, {.cause = "two"}});
  screen.display.noted("a", {.kind = Kind::kept, .object = "a result"});
  screen.display.phase_ended("a", true);
  CHECK(screen.text ==
        "Busy\n  created Secret ns/x on m\n  waiting: one\n"
        "    next: if this wait does not end: look\n  waiting: two\n");
}

TEST_CASE("a task without phases, such as a controller's, logs each write, failure and wait") {
  Screen screen({});
  screen.display.step_done("t", screen.step);
  screen.display.step_failed("t", screen.step, {.cause = "no"});
  screen.display.waiting("t", {{.cause = "w", .next = "n"}});
  CHECK(screen.text ==
        "2030-01-01T00:00:00Z t: created Secret ns/x on m: why\n"
        "2030-01-01T00:00:00Z t: could not create Secret ns/x on m, and will try again: no\n"
        "2030-01-01T00:00:00Z t: waiting: w; next: n\n");
}

TEST_CASE("progress lists the first twenty deletions, and none in a dry run") {
  for (const bool dry_run : {false, true}) {
    Screen screen({.dry_run = dry_run});
    std::vector<core::Note> notes{{.reason = "careful"}};
    for (int i = 1; i <= 25; ++i) {
      notes.push_back({.kind = Kind::deleting, .object = "Pod " + std::to_string(i)});
      screen.display.noted("a", notes.back());
    }
    screen.display.finish(notes);
    CHECK(screen.shows("Pod 20\nwill delete: 5 more") == !dry_run);
    CHECK_FALSE(screen.shows("Pod 21"));
    CHECK(screen.text.ends_with("warning: careful\n"));
  }
}

TEST_CASE("live progress fits the window, and leaves no line for a quick phase without writes") {
  Screen screen({.live = true});
  screen.display.phase_started("a", "Quick");
  screen.display.phase_ended("a", true);
  CHECK(screen.text.empty());

  screen.display.phase_started("a", "Slow");
  screen.display.waiting("a", {{.cause = std::string(100, 'x')}});
  screen.loop.run_for(1600ms);
  CHECK(screen.shows("⠙"));
  CHECK(screen.shows("waiting: " + std::string(25, 'x') + "…"));

  screen.text.clear();
  screen.display.phase_ended("a", true);
  CHECK(screen.text.starts_with("\r\x1b[2A\x1b[J"));
  CHECK(screen.shows("✓\x1b[0m Slow \x1b[2m1.6s"));

  screen.display.phase_started("a", "Cut short");
  screen.display.finish({});
  CHECK(screen.shows("✗\x1b[0m Cut short"));
  screen.text.clear();
  screen.loop.run_for(1s);
  CHECK(screen.text.empty());
}
