#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "kubeio/meta/api.hpp"
#include "sandbox/components.hpp"

// Starts a sandbox's processes in dependency order, waits for their readiness, and stops them.
namespace sandbox {

/// What the sandbox gets from the command that runs it.
struct Runtime {
  kubeio::Loop& loop;
  kubeio::Connector connect;
  StringMap environment;
  std::function<void(const std::string&)> say;  ///< Prints a line of progress.
};

enum class StopMode {
  graceful,  ///< SIGTERM, and SIGKILL if the process has not exited after 15 seconds.
  abrupt,    ///< SIGKILL.
};

/// The caller must hold the folder's lock.
class Supervisor {
 public:
  Supervisor(const Runtime& runtime, const Folder& folder) : m_runtime(runtime), m_folder(folder) {}

  /// Starts the stopped components of one tier, and waits until the whole tier is ready.
  [[nodiscard]] Result<> start(const std::vector<Component>& components, Component::Tier tier);
  /// Stops the components, clients before their servers, and waits until they have exited.
  [[nodiscard]] Result<> stop(const std::vector<Component>& components, StopMode stop_mode);
  /// Kills the processes that this supervisor has started.
  void kill_started();

 private:
  [[nodiscard]] Result<> launch(const Component& component);
  [[nodiscard]] Result<> await_ready(const Component& component,
                                     const std::vector<Component>& peers);
  [[nodiscard]] Result<> require_running(const std::vector<Component>& components) const;
  [[nodiscard]] Result<bool> await_gone(const std::vector<Process>& processes, Duration timeout);

  const Runtime& m_runtime;
  const Folder& m_folder;
  std::vector<Component> m_started;
  std::map<std::string, Time> m_start_times;
};

}  // namespace sandbox
