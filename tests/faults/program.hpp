#pragma once

#include <functional>
#include <string>
#include <vector>

#include "commands/util/command.hpp"
#include "tests/faults/client.hpp"

// Runs a real musterctl command as a `Process`, against API servers in memory.
namespace faults {

/// What all programs share: the event loop, the list of commands and the API servers.
struct Host {
  kubeio::Loop& loop;
  const std::vector<commands::Command>& commands;
  std::function<ApiServer&(const std::string& url)> server_at;
};

/// One non-interactive run of musterctl, from its command line to its report.
class Program final : commands::Console {
 public:
  Program(const Host& host, Words the_words, FaultInjector injector = nullptr);

  /// The exit code that a shell would see. Valid once the process has ended.
  [[nodiscard]] int exit_code() const;
  /// The report, as `-o json` prints it.
  [[nodiscard]] std::string json();

  const Words words;
  commands::Report report;

 private:
  [[nodiscard]] commands::Report run(const Host& host);

  core::Progress& progress() override { return m_progress; }
  void print(std::string_view /*text*/) override {}
  void say(std::string_view /*line*/) override {}
  [[nodiscard]] bool can_ask() const override { return false; }
  [[nodiscard]] bool confirm(std::string_view /*question*/) override { return false; }

  core::Progress m_progress;
  ClientState m_client_state;

 public:
  /// Declared last, because its destructor unwinds a running command, which uses the other fields.
  Process process;
};

inline constexpr int k_exit_killed = 137;

}  // namespace faults
