#include "kubeio/http/subprocess.hpp"

#include <csignal>
#include <string>

#include <doctest/doctest.h>
#include <sys/wait.h>
#include <unistd.h>

namespace kubeio::remote {
namespace {

/// Returns the script's output, or the cause of its failure.
std::string run_script(const std::string& script, const std::string& path = "/usr/bin:/bin") {
  EventLoop loop;
  const Program program{.arguments = {"sh", "-c", script}, .environment = {{"PATH", path}}};
  const auto output = await<std::string>(loop, [&](auto reply) {
    return run_program(loop, program, std::chrono::seconds(10), reply);
  });
  return output ? *output : output.error().cause;
}

TEST_CASE("a program is looked up in the parent's PATH, not in the PATH that it is given") {
  CHECK(run_script("echo $PATH", "/nowhere") == "/nowhere\n");
}

TEST_CASE("a program can open its stdout by name, and its stdin is empty") {
  CHECK(run_script("cat; echo a >/dev/stdout") == "a\n");
}

TEST_CASE("the result waits for both the program's exit and the end of its output") {
  CHECK(run_script("(sleep 0.05; echo late) & echo early") == "early\nlate\n");
  CHECK(run_script("exec >&-; sleep 0.05; exit 3") == "exited with 3");
}

TEST_CASE("a program stays in the parent's process group, so that it can use the terminal") {
  CHECK(run_script("cut -d ' ' -f 5 /proc/$$/stat") == std::to_string(::getpgrp()) + "\n");
}

TEST_CASE("signals that the parent blocks still reach a program, and its exit is noticed") {
  sigset_t blocked;
  sigset_t before;
  sigemptyset(&blocked);
  sigaddset(&blocked, SIGCHLD);
  sigaddset(&blocked, SIGTERM);
  ::sigprocmask(SIG_BLOCK, &blocked, &before);
  CHECK(run_script("kill -TERM $$") == "was ended by signal 15");
  ::sigprocmask(SIG_SETMASK, &before, nullptr);
}

TEST_CASE("running a program reaps no other child") {
  const pid_t other = ::fork();
  if (other == 0) {
    ::_exit(0);
  }
  CHECK(run_script("sleep 0.02").empty());
  CHECK(::waitpid(other, nullptr, 0) == other);
}

}  // namespace
}  // namespace kubeio::remote
