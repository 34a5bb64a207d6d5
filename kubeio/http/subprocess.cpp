#include "kubeio/http/subprocess.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <utility>

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "kubeio/base/text.hpp"

namespace kubeio::remote {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t k_max_output = std::size_t{1} << 20U;

std::vector<char*> pointers_to(std::vector<std::string>& texts) {
  std::vector<char*> pointers(texts.size() + 1, nullptr);
  std::transform(texts.begin(), texts.end(), pointers.begin(),
                 [](std::string& text) { return text.data(); });
  return pointers;
}

/// Returns 0 on success, and otherwise the errno.
int spawn(Program program, int output, pid_t& pid) {
  std::vector<std::string> variables;
  for (const auto& [name, value] : program.environment) {
    variables.push_back(name + "=" + value);
  }
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO);
  if (!program.use_stdin) {
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  }
  // Reset the signal mask and SIGPIPE, because a child inherits blocked and ignored signals.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigaddset(&signals, SIGPIPE);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

  const auto arguments = pointers_to(program.arguments);
  const int error = ::posix_spawnp(&pid, arguments[0], &files, &attributes, arguments.data(),
                                   pointers_to(variables).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  return error;
}

class Process {
 public:
  Process(EventLoop& loop, const Program& program, Duration limit, Reply<std::string> reply)
      : m_loop(loop), m_reply(std::move(reply)) {
    std::array<int, 2> pipe{-1, -1};
    const int error = ::pipe2(pipe.data(), O_CLOEXEC) == 0 ? spawn(program, pipe[1], m_pid) : errno;
    ::close(pipe[1]);
    m_pipe = pipe[0];
    if (error == 0) {
      m_waiting = loop.when_ready(m_pipe, POLLIN, [this](short /*events*/) { read_output(); });
      m_deadline = loop.after(limit, [this, limit] {
        finish(fail({.cause = "did not finish within " + format_duration(limit)}));
      });
      return;
    }
    m_pid = 0;
    m_waiting = loop.after({}, [this, error] {
      finish(fail({.cause = "could not be started: " + lower_case(std::strerror(error)),
                   .reason = error == ENOENT ? k_not_installed : ""}));
    });
  }
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process() {
    ::close(m_pipe);
    if (m_pid != 0) {
      ::kill(m_pid, SIGKILL);
      ::waitpid(m_pid, nullptr, 0);
    }
  }

 private:
  void read_output() {
    std::array<char, 16384> buffer{};
    const auto size = ::read(m_pipe, buffer.data(), buffer.size());
    if (size > 0) {
      m_output.append(buffer.data(), static_cast<std::size_t>(size));
      if (m_output.size() > k_max_output) {
        finish(fail({.cause = "printed more than 1 MiB"}));
      }
    } else if (size == 0 || errno != EINTR) {
      reap(1ms);
    }
  }

  /// Polls for the exit status. The process normally exits as its output ends, so the wait is
  /// short.
  void reap(Duration pause) {
    int status = 0;
    if (::waitpid(m_pid, &status, WNOHANG) == 0) {
      m_waiting =
          m_loop.after(pause, [this, pause] { reap(std::min<Duration>(2 * pause, 100ms)); });
      return;
    }
    m_pid = 0;
    if (WIFSIGNALED(status)) {
      finish(fail({.cause = "was ended by signal " + std::to_string(WTERMSIG(status))}));
    } else if (WEXITSTATUS(status) != 0) {
      finish(fail({.cause = "exited with " + std::to_string(WEXITSTATUS(status))}));
    } else {
      finish(std::move(m_output));
    }
  }

  void finish(Result<std::string> result) {
    m_waiting.reset();
    m_deadline.reset();
    std::exchange(m_reply, {})(std::move(result));
  }

  EventLoop& m_loop;
  Reply<std::string> m_reply;
  pid_t m_pid = 0;
  int m_pipe = -1;
  std::string m_output;
  CancelHandle m_waiting;
  CancelHandle m_deadline;
};

}  // namespace

CancelHandle run_program(EventLoop& loop, const Program& program, Duration limit,
                         Reply<std::string> reply) {
  return std::make_shared<Process>(loop, program, limit, std::move(reply));
}

}  // namespace kubeio::remote
