#pragma once

#include <functional>
#include <string>

#include <ucontext.h>

#include "tests/faults/vocabulary.hpp"

// Fakes of a process and of a file, so that several runs of musterctl can share one test program.
namespace faults {

/// One of several fake processes that share an event loop. A command blocks in `run_until`, so each
/// process is a coroutine with its own stack. It resumes when the condition that it waits for is
/// true, or when it gets a signal.
class Process final : public kubeio::Loop {
 public:
  /// `main` starts when the shared loop next runs.
  Process(kubeio::Loop& shared, std::function<void()> main);
  ~Process() override;

  [[nodiscard]] Time now() const override { return m_shared.now(); }
  [[nodiscard]] CancelHandle after(Duration delay, std::function<void()> callback) override;
  [[nodiscard]] bool run_until(const std::function<bool()>& done) override;

  /// Acts as SIGINT or SIGTERM.
  void signal();
  /// Acts as SIGKILL. No timer of the process fires again, so no request is sent while `main`
  /// unwinds.
  void kill();

  [[nodiscard]] bool is_killed() const { return m_is_killed; }
  [[nodiscard]] bool has_ended() const { return m_has_ended; }

 private:
  static void enter(unsigned high, unsigned low);
  void resume_if_due();

  kubeio::Loop& m_shared;
  std::function<void()> m_main;
  void* m_stack;
  ucontext_t m_own{};
  ucontext_t m_caller{};
  const std::function<bool()>* m_awaited = nullptr;
  CancelHandle m_start;
  CancelHandle m_wakeup;
  bool m_is_signalled = false;
  bool m_is_killed = false;
  bool m_has_ended = false;
};

/// A file in memory (a memfd). It has a path under /proc, and disappears when its last descriptor
/// is closed.
class MemoryFile {
 public:
  explicit MemoryFile(const std::string& content = "");
  MemoryFile(const MemoryFile&) = delete;
  MemoryFile& operator=(const MemoryFile&) = delete;
  ~MemoryFile();

  /// Forked copies of this program append to the same file.
  void append(const std::string& text) const;
  [[nodiscard]] std::string path() const { return "/proc/self/fd/" + std::to_string(m_fd); }
  [[nodiscard]] std::string content() const;

 private:
  int m_fd;
};

}  // namespace faults
