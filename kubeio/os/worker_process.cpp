#include "kubeio/os/worker_process.hpp"

#include <array>
#include <cerrno>
#include <csignal>
#include <utility>

#include <poll.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "kubeio/os/posix.hpp"

// The protocol with the worker: a request is a `RequestHeader` followed by JSON text, and a reply
// is one line of JSON text. libuv does not start the worker, because it can only execute programs.
namespace kubeio {
namespace {

struct RequestHeader {
  /// The pointer is valid in the worker, because a fork has its code at the same addresses.
  WorkerProcess::Function function;
  std::int64_t limit_microseconds;
  std::size_t size;
};

constexpr int k_worker_socket = STDIN_FILENO;

void limit_processor_time(std::int64_t microseconds) {
  const itimerval timer{.it_value = {microseconds / 1'000'000, microseconds % 1'000'000}};
  ::setitimer(ITIMER_PROF, &timer, nullptr);
}

void receive_or_exit(void* buffer, std::size_t size) {
  for (std::size_t done = 0; done < size;) {
    const auto count = ::read(k_worker_socket, static_cast<char*>(buffer) + done, size - done);
    if (count <= 0) {
      ::_exit(0);
    }
    done += static_cast<std::size_t>(count);
  }
}

void send_or_exit(std::string_view text) {
  while (!text.empty()) {
    const auto count = ::send(k_worker_socket, text.data(), text.size(), MSG_NOSIGNAL);
    if (count <= 0) {
      ::_exit(0);
    }
    text.remove_prefix(static_cast<std::size_t>(count));
  }
}

void detach_from_parent(int socket) {
  // Ctrl-C is sent to the whole process group, but only the parent should act on it.
  for (int signal = 1; signal < NSIG; ++signal) {
    std::signal(signal, signal == SIGINT || signal == SIGTERM ? SIG_IGN : SIG_DFL);
  }
  sigset_t none;
  sigemptyset(&none);
  ::sigprocmask(SIG_SETMASK, &none, nullptr);
  const rlimit no_core_dump{};  // A core dump would contain the parent's credentials.
  ::setrlimit(RLIMIT_CORE, &no_core_dump);
  ::dup2(socket, k_worker_socket);
  ::closefrom(k_worker_socket + 1);
}

// NOLINTNEXTLINE(bugprone-exception-escape): it must abort, and not unwind into the parent's code.
[[noreturn]] void serve_calls(int socket) noexcept {
  detach_from_parent(socket);
  while (true) {
    RequestHeader header{};
    receive_or_exit(&header, sizeof header);
    std::string text(header.size, '\0');
    receive_or_exit(text.data(), text.size());
    const Json input = parse_json(text).value_or(Json());
    limit_processor_time(header.limit_microseconds);
    text = to_text(header.function(input)) + '\n';
    limit_processor_time(0);
    send_or_exit(text);
  }
}

tl::unexpected<Error> cannot_start_worker(int error) {
  return fail({.cause = "no worker process could be started: " + describe_errno(error)});
}

}  // namespace

Result<std::unique_ptr<WorkerProcess>> WorkerProcess::start() {
  std::array<int, 2> sockets{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets.data()) != 0) {
    return cannot_start_worker(errno);
  }
  const pid_t pid = ::fork();
  const int error = errno;
  if (pid == 0) {
    serve_calls(sockets[1]);
  }
  ::close(sockets[1]);
  if (pid < 0) {
    ::close(sockets[0]);
    return cannot_start_worker(error);
  }
  return std::make_unique<WorkerProcess>(pid, sockets[0]);
}

WorkerProcess::~WorkerProcess() {
  if (m_pid != 0) {
    static_cast<void>(reap());
  }
  ::close(m_socket);
}

Error WorkerProcess::reap() {
  int status = 0;
  ::kill(m_pid, SIGKILL);
  while (::waitpid(m_pid, &status, 0) < 0 && errno == EINTR) {}
  m_pid = 0;
  const int signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
  if (signal == SIGPROF) {
    return {.cause = "it ran for too long", .reason = k_cpu_limit_exceeded};
  }
  if (signal == SIGKILL) {
    return {.cause = "its worker process was killed"};
  }
  return {.cause = "it crashed its worker process", .reason = k_crashed};
}

void WorkerProcess::begin(Function function, const Json& input, Duration limit) {
  const std::string text = to_text(input);
  const RequestHeader header{
      function, std::chrono::duration_cast<std::chrono::microseconds>(limit).count(), text.size()};
  m_request.assign(reinterpret_cast<const char*>(&header), sizeof header).append(text);
  m_sent = 0;
}

short WorkerProcess::events() const {
  return m_sent < m_request.size() ? POLLOUT : POLLIN;
}

std::optional<Result<Json>> WorkerProcess::advance() {
  std::array<char, 65536> buffer{};
  while (!m_reply.ends_with('\n')) {
    const bool is_sending = events() == POLLOUT;
    const auto count = is_sending ? ::send(m_socket, &m_request[m_sent], m_request.size() - m_sent,
                                           MSG_DONTWAIT | MSG_NOSIGNAL)
                                  : ::recv(m_socket, buffer.data(), buffer.size(), MSG_DONTWAIT);
    if (count < 0 && (errno == EAGAIN || errno == EINTR)) {
      return std::nullopt;
    }
    if (count <= 0) {
      return fail(reap());
    }
    if (is_sending) {
      m_sent += static_cast<std::size_t>(count);
    } else {
      m_reply.append(buffer.data(), static_cast<std::size_t>(count));
    }
  }
  return parse_json(std::exchange(m_reply, {}));
}

Result<Json> WorkerProcess::wait() {
  while (true) {
    if (auto result = advance()) {
      return std::move(*result);
    }
    pollfd ready{m_socket, events(), 0};
    ::poll(&ready, 1, -1);
  }
}

}  // namespace kubeio
