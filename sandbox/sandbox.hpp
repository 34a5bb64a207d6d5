#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "kubeio/meta/connection.hpp"
#include "sandbox/supervisor.hpp"

// A control plane and member clusters as processes on 127.0.0.1. Every operation may be repeated,
// and waits for any other that is changing the same folder.
namespace sandbox {

struct ClusterStatus {
  std::string name;
  std::string server;
  std::string kubeconfig;
};

struct ProcessStatus {
  std::string name;
  std::optional<int> pid;  ///< Nothing if it is stopped.
  std::string log;
};

struct Status {
  std::vector<ClusterStatus> clusters;  ///< The control plane first.
  std::vector<ProcessStatus> processes;
};

/// More flags for the core and for agents. What is not given stays as it was, and a process whose
/// flags change is restarted.
struct Tuning {
  std::optional<std::vector<std::string>> reconcile_args;
  std::optional<std::vector<std::string>> agent_args;
};

struct UpOptions {
  std::optional<int> members;  ///< Nothing: as many as there are, or two for a new sandbox.
  Tuning tuning;
  /// Runs once the control plane's API server is ready, before anything that uses it starts.
  std::function<Result<>(const kubeio::Connection&)> install_apis;
};

/// Makes the sandbox if there is none, and starts what is not running. If that fails or is
/// interrupted, it ends the processes that it started, and keeps the files for their logs.
[[nodiscard]] Result<Status> up(const Runtime& runtime, const Folder& folder,
                                const UpOptions& options);

/// Ends its processes and removes its files. False if there was no sandbox.
[[nodiscard]] Result<bool> down(const Runtime& runtime, const Folder& folder);

[[nodiscard]] Result<Status> status(const Folder& folder);

/// `names` are of clusters or processes. None means everything.
[[nodiscard]] Result<Status> stop(const Runtime& runtime, const Folder& folder,
                                  const std::vector<std::string>& names, Manner manner);

/// Also starts what those need, and waits until all are ready. It fails as `up` does.
[[nodiscard]] Result<Status> start(const Runtime& runtime, const Folder& folder,
                                   const std::vector<std::string>& names, const Tuning& tuning);

/// The record of a sandbox that must exist.
[[nodiscard]] Result<Record> require_record(const Folder& folder);

}  // namespace sandbox
