#include "cli/output/streams.hpp"

#include <csignal>

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <unistd.h>

#include "kubeio/os/posix.hpp"

namespace cli {
namespace {

void make_file_private(int fd) {
  if (struct stat info{}; fstat(fd, &info) == 0 && S_ISREG(info.st_mode)) {
    fchmod(fd, info.st_mode & S_IRWXU);
  }
}

Stream stream(int fd) {
  return {.write = [fd](std::string_view text) { return kubeio::write_all(fd, text); },
          .is_terminal = isatty(fd) == 1,
          .make_private = [fd] { make_file_private(fd); }};
}

WindowSize window() {
  winsize size{};
  if (ioctl(STDERR_FILENO, TIOCGWINSZ, &size) != 0 || size.ws_col == 0 || size.ws_row == 0) {
    return {};
  }
  return {.columns = size.ws_col, .rows = size.ws_row};
}

void isolate_process(std::chrono::milliseconds limit) {
  if (const int terminal = open("/dev/tty", O_RDWR | O_CLOEXEC); terminal >= 0) {
    // In a session leader, TIOCNOTTY would send SIGHUP to the foreground process group.
    if (getsid(0) != getpid()) {
      ioctl(terminal, TIOCNOTTY);
    }
    close(terminal);
  }
  const int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
  dup2(nothing, STDIN_FILENO);
  dup2(nothing, STDERR_FILENO);
  std::signal(SIGALRM, [](int) { _exit(0); });
  const itimerval timer{.it_value = {limit.count() / 1000, limit.count() % 1000 * 1000}};
  setitimer(ITIMER_REAL, &timer, nullptr);
}

}  // namespace

Streams standard_streams() {
  // If a standard stream is closed, the next socket would get its descriptor and receive our
  // output. A read-only /dev/null takes the descriptor instead, so writes to it still fail.
  for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(fd, F_GETFD) == -1) {
      open("/dev/null", O_RDONLY);
    }
  }
  // An empty handler is used because child processes would inherit SIG_IGN.
  std::signal(SIGPIPE, [](int) {});
  return {.out = stream(STDOUT_FILENO),
          .err = stream(STDERR_FILENO),
          .keyboard = isatty(STDIN_FILENO) == 1 ? STDIN_FILENO : -1,
          .window = window,
          .isolate_process = isolate_process};
}

}  // namespace cli
