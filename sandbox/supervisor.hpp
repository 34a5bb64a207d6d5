#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "kubeio/meta/api.hpp"
#include "sandbox/services.hpp"

namespace sandbox {

/// What the sandbox is lent by the command that runs it.
struct Runtime {
  kubeio::Loop& loop;
  kubeio::Connector connect;
  StringMap environment;
  std::function<void(const std::string&)> say;  ///< Gets a line of progress.
};

enum class Manner {
  graceful,  ///< SIGTERM, and SIGKILL if that has not worked after a while.
  abrupt,    ///< SIGKILL.
};

/// Starts and ends services. Its caller holds the folder's lock.
class Supervisor {
 public:
  Supervisor(const Runtime& runtime, const Folder& folder) : m_runtime(runtime), m_folder(folder) {}

  /// Starts those of one tier that are not running, then waits until all of that tier are ready.
  [[nodiscard]] Result<> start(const std::vector<Service>& services, Service::Tier tier);
  /// Ends them, clients before their servers, and waits until they have gone.
  [[nodiscard]] Result<> stop(const std::vector<Service>& services, Manner manner);
  /// Ends those that this supervisor has started.
  void undo();

 private:
  [[nodiscard]] Result<> launch(const Service& service);
  [[nodiscard]] Result<> await_ready(const Service& service, const std::vector<Service>& peers);
  [[nodiscard]] Result<> require_running(const std::vector<Service>& services) const;
  [[nodiscard]] Result<bool> await_gone(const std::vector<Process>& processes, Duration patience);

  const Runtime& m_runtime;
  const Folder& m_folder;
  std::vector<Service> m_started;
  std::map<std::string, Time> m_start_times;
};

}  // namespace sandbox
