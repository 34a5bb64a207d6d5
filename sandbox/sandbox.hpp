#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "kubeio/meta/connection.hpp"
#include "sandbox/supervisor.hpp"

// The operations of the `sandbox` commands. A sandbox is a control plane and member clusters that
// run as local processes on 127.0.0.1. Every operation is safe to repeat. An operation that changes
// a sandbox first waits for the folder's lock.
namespace sandbox {

struct ClusterStatus {
  std::string name;
  std::string server;
  std::string kubeconfig;
};

struct ProcessStatus {
  std::string name;
  std::optional<int> pid;  ///< Unset if the process is stopped.
  std::string log;
};

struct Status {
  std::vector<ClusterStatus> clusters;  ///< The control plane first.
  std::vector<ProcessStatus> processes;
};

/// Extra flags for `reconcile --watch` and for the agents. An unset field keeps the saved flags. A
/// running process is restarted if its flags change.
struct ExtraArgs {
  std::optional<std::vector<std::string>> reconcile_args;
  std::optional<std::vector<std::string>> agent_args;
};

struct UpOptions {
  /// If unset, an existing sandbox keeps its members, and a new sandbox gets two.
  std::optional<int> members;
  ExtraArgs extra_args;
  /// Called when the control plane's API server is ready, before any of its clients start.
  std::function<Result<>(const kubeio::Connection&)> install_apis;
};

/// Creates the sandbox if there is none, and starts the processes that are not running. After a
/// failure or a signal, kills the processes that it started, and keeps the files so that the logs
/// can be read.
[[nodiscard]] Result<Status> up(const Runtime& runtime, const Folder& folder,
                                const UpOptions& options);

/// Kills the sandbox's processes and removes its files. Returns false if there was no sandbox.
[[nodiscard]] Result<bool> down(const Runtime& runtime, const Folder& folder);

[[nodiscard]] Result<Status> status(const Folder& folder);

/// Stops the clusters or processes in `names`, or everything if `names` is empty.
[[nodiscard]] Result<Status> stop(const Runtime& runtime, const Folder& folder,
                                  const std::vector<std::string>& names, StopMode stop_mode);

/// Starts the clusters or processes in `names` with their dependencies, and waits until they are
/// ready. A failure is handled as in `up`.
[[nodiscard]] Result<Status> start(const Runtime& runtime, const Folder& folder,
                                   const std::vector<std::string>& names,
                                   const ExtraArgs& extra_args);

/// Reads sandbox.json, and fails if the folder holds no sandbox.
[[nodiscard]] Result<SandboxConfig> require_config(const Folder& folder);

}  // namespace sandbox
