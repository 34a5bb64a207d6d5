#include "sandbox/process.hpp"

#include <array>
#include <cerrno>
#include <climits>
#include <csignal>

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "kubeio/base/text.hpp"
#include "kubeio/os/files.hpp"
#include "kubeio/os/posix.hpp"

namespace sandbox {
namespace {

using kubeio::Descriptor;

/// Returns the value for `Process::start_id`, or `std::nullopt` if the process has exited.
std::optional<std::string> start_id_of(int pid) {
  const auto stat = kubeio::read_file("/proc/" + std::to_string(pid) + "/stat");
  // The fields are counted from the end of the program's name, which is in parentheses and may
  // contain any character.
  const auto name_end = stat ? stat->rfind(") ") : std::string::npos;
  if (name_end == std::string::npos) {
    return std::nullopt;
  }
  constexpr std::size_t k_state = 0;
  constexpr std::size_t k_threads = 17;
  constexpr std::size_t k_start_time = 19;
  const auto fields = kubeio::split(std::string_view(*stat).substr(name_end + 2), ' ');
  // A zombie with threads left still holds its ports and locks.
  if (fields.size() <= k_start_time ||
      (fields[k_state] == "Z" && (fields[k_threads] == "1" || fields[k_threads] == "0"))) {
    return std::nullopt;
  }
  const std::string boot = kubeio::read_file("/proc/sys/kernel/random/boot_id").value_or("");
  return std::string(kubeio::trim(boot)) + "/" + fields[k_start_time];
}

/// The child's side of `spawn`: waits for a byte on `start_fd`, and then executes the program.
/// Another thread may have held a lock at the fork, so this function makes only system calls.
[[noreturn]] void exec_child(char* const* command, char* const* environment, int start_fd, int log,
                             bool dies_with_parent) {
  setsid();
  if (dies_with_parent) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
  }
  for (int number = 1; number < NSIG; ++number) {
    signal(number, SIG_DFL);
  }
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  umask(S_IRWXG | S_IRWXO);

  char go = 0;
  if (read(start_fd, &go, 1) == 1 && chdir("/") == 0) {
    dup2(log, STDOUT_FILENO);
    dup2(log, STDERR_FILENO);
    dup2(open("/dev/null", O_RDONLY), STDIN_FILENO);
    closefrom(STDERR_FILENO + 1);
    execve(command[0], command, environment);
    constexpr std::string_view k_failure = "the program could not be executed\n";
    [[maybe_unused]] const auto written = write(STDERR_FILENO, k_failure.data(), k_failure.size());
  }
  _exit(127);
}

}  // namespace

bool Process::is_running() const {
  if (pid <= 1) {
    return false;
  }
  const auto current = start_id_of(pid);
  if (!current) {
    waitpid(pid, nullptr, WNOHANG);
  }
  return current == start_id;
}

void Process::terminate() const {
  if (is_running()) {
    ::kill(pid, SIGTERM);
  }
}

void Process::kill() const {
  if (is_running()) {
    ::kill(-pid, SIGKILL);
    ::kill(pid, SIGKILL);  // The child may not have called setsid yet, and then has no group.
  }
}

Result<Process> spawn(const Launch& launch,
                      const std::function<Result<>(const Process&)>& save_pid) {
  std::vector<std::string> words = launch.command;
  std::vector<std::string> variables = kubeio::environment_entries(launch.environment);
  const auto command = kubeio::null_terminated(words);
  const auto environment = kubeio::null_terminated(variables);

  const Descriptor log(
      open(launch.log.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, S_IRUSR | S_IWUSR));
  if (log.fd < 0) {
    return fail(system_error(launch.log, "open it", errno));
  }
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    return fail(system_error(words.front(), "start it", errno));
  }
  const Descriptor ours(ends[0]);
  const Descriptor theirs(ends[1]);
  const pid_t pid = fork();
  if (pid < 0) {
    return fail(system_error(words.front(), "start it", errno));
  }
  if (pid == 0) {
    close(ours.fd);
    exec_child(command.data(), environment.data(), theirs.fd, log.fd, launch.dies_with_parent);
  }

  const auto start_id = start_id_of(pid);
  if (!start_id) {
    return fail({.object = words.front(), .cause = "cannot find the new process in /proc"});
  }
  const Process process{pid, *start_id};
  if (const auto saved = save_pid ? save_pid(process) : Result<>(); !saved) {
    return fail(saved.error());
  }
  if (send(ours.fd, "!", 1, MSG_NOSIGNAL) != 1) {
    return fail(system_error(words.front(), "start it", errno));
  }
  return process;
}

Error system_error(const std::string& object, const char* action, int code) {
  return {.object = object,
          .cause = std::string("cannot ") + action + ": " + kubeio::describe_errno(code)};
}

Result<std::string> own_program() {
  std::array<char, PATH_MAX> path{};
  if (realpath("/proc/self/exe", path.data()) == nullptr) {
    return fail(system_error("/proc/self/exe", "find the running program", errno));
  }
  return std::string(path.data());
}

}  // namespace sandbox
