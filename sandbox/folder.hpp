#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "kubeio/os/loop.hpp"
#include "sandbox/process.hpp"

// A sandbox's folder on disk: its layout, its saved configuration, its lock and its PID files.
namespace sandbox {

inline constexpr const char* k_control_plane = "karmada";
inline constexpr int k_max_members = 32;
inline constexpr const char* k_scheduler_program = "kube-scheduler";
/// The version of the folder's format. Increase it with any change that an older musterctl would
/// misread. In format 1, members ran neither workload controllers nor a scheduler.
inline constexpr int k_format = 2;

struct Cluster {
  std::string name;
  int port = 0;
};

/// The contents of sandbox.json: everything that is needed to start the same sandbox again.
struct SandboxConfig {
  int format = k_format;
  /// The sandbox created the folder, so `down` may remove the folder too.
  bool made_folder = false;
  int etcd_port = 0;
  int etcd_peer_port = 0;
  std::vector<Cluster> clusters;  ///< The control plane first, then the members.
  /// The paths of etcd and of the Kubernetes binaries, by name.
  StringMap programs;
  std::vector<std::string> reconcile_args;
  std::vector<std::string> agent_args;
};

/// False only for a sandbox that was created in format 1, on a machine without kube-scheduler. The
/// fake kubelets then bind Pods to their nodes themselves.
[[nodiscard]] bool has_scheduler(const SandboxConfig& config);
/// Returns "karmada" for index 0, and "member1", "member2" and so on for the members.
[[nodiscard]] std::string cluster_name(std::size_t index);
[[nodiscard]] std::string loopback_url(int port);
/// Creates a folder and its parents. If the folder is new, only its owner can access it.
[[nodiscard]] Result<> make_folder(const std::string& path);
/// Removes a folder and its contents. A missing folder is not an error.
[[nodiscard]] Result<> remove_folder(const std::string& path);

/// A sandbox's files.
class Folder {
 public:
  explicit Folder(const std::string& path);

  [[nodiscard]] const std::string& path() const { return m_path; }
  [[nodiscard]] std::string kubeconfig(const std::string& cluster) const;
  [[nodiscard]] std::string pki(const std::string& file) const { return m_path + "/pki/" + file; }
  [[nodiscard]] std::string log(const std::string& process) const;
  [[nodiscard]] std::string etcd_data() const { return m_path + "/etcd"; }
  [[nodiscard]] std::string pods(const std::string& member) const {
    return m_path + "/pods/" + member;
  }

  /// Returns the command `sandbox VERB --dir PATH` for this folder, for use in messages.
  [[nodiscard]] kubeio::Hint command(const std::string& verb) const;

  [[nodiscard]] bool exists() const;
  /// Waits up to five minutes for an exclusive lock on the folder, which keeps other sandbox
  /// commands from changing it. Destroying the result releases the lock.
  [[nodiscard]] Result<std::shared_ptr<void>> lock(kubeio::Loop& loop) const;

  /// Reads sandbox.json. Returns `std::nullopt` if the folder is missing or empty, and refuses a
  /// folder that is not a sandbox.
  [[nodiscard]] Result<std::optional<SandboxConfig>> read() const;
  /// Writes sandbox.json, and creates the sandbox's subfolders.
  [[nodiscard]] Result<> write(const SandboxConfig& config) const;
  /// Removes the sandbox's files. Also removes the folder, if the sandbox created it and it is
  /// empty.
  [[nodiscard]] Result<> remove(const SandboxConfig& config) const;

  /// Returns the process in the PID file of `name`, if that process is still running.
  [[nodiscard]] std::optional<Process> running(const std::string& name) const;
  /// Writes the PID file of `name`.
  [[nodiscard]] Result<> save_pid(const std::string& name, const Process& process) const;

 private:
  [[nodiscard]] std::string config_file() const { return m_path + "/sandbox.json"; }
  [[nodiscard]] std::string pid_file(const std::string& name) const;

  std::string m_path;
};

}  // namespace sandbox
