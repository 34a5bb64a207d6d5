#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "kubeio/os/loop.hpp"
#include "sandbox/process.hpp"

namespace sandbox {

inline constexpr const char* k_control_plane = "karmada";
inline constexpr int k_max_members = 32;
inline constexpr const char* k_scheduler_program = "kube-scheduler";
/// The folder's format. It goes up with any change that would mislead an older program. Members in
/// format 1 ran neither workload controllers nor a scheduler.
inline constexpr int k_format = 2;

struct Cluster {
  std::string name;
  int port = 0;
};

/// All that is needed to start a sandbox again as it was.
struct Record {
  int format = k_format;
  bool made_folder = false;
  int etcd_port = 0;
  int etcd_peer_port = 0;
  std::vector<Cluster> clusters;  ///< The control plane, then the members.
  StringMap programs;
  std::vector<std::string> reconcile_args;
  std::vector<std::string> agent_args;
};

/// False only for a folder that began in format 1, on a machine that lacks kube-scheduler. Its
/// kubelets assign the Pods themselves.
[[nodiscard]] bool has_scheduler(const Record& record);
/// "karmada", then "member1" and so on.
[[nodiscard]] std::string cluster_name(std::size_t index);
[[nodiscard]] std::string loopback_url(int port);
/// With its parents. A folder that it makes is private.
[[nodiscard]] Result<> make_folder(const std::string& path);
/// With all that is in it. One that is absent is no error.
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

  /// `sandbox VERB` for this folder.
  [[nodiscard]] kubeio::Hint command(const std::string& verb) const;

  [[nodiscard]] bool exists() const;
  /// Waits until no other command is changing the sandbox, and keeps others out while it is held.
  [[nodiscard]] Result<std::shared_ptr<void>> lock(kubeio::Loop& loop) const;

  /// Nothing if the folder is absent or empty. One that holds something else is refused.
  [[nodiscard]] Result<std::optional<Record>> read() const;
  /// Also makes the folders that the sandbox uses.
  [[nodiscard]] Result<> write(const Record& record) const;
  /// Removes what the sandbox made, and the folder too if the sandbox made it and it is empty.
  [[nodiscard]] Result<> remove(const Record& record) const;

  /// The process last started under this name, if it still runs.
  [[nodiscard]] std::optional<Process> running(const std::string& name) const;
  [[nodiscard]] Result<> remember(const std::string& name, const Process& process) const;

 private:
  [[nodiscard]] std::string record_file() const { return m_path + "/sandbox.json"; }
  [[nodiscard]] std::string pid_file(const std::string& name) const;

  std::string m_path;
};

/// Runs the loop for this long, or until `enough` holds. Fails only if a signal comes.
[[nodiscard]] Result<> rest(kubeio::Loop& loop, Duration duration,
                            const std::function<bool()>& enough = {});

}  // namespace sandbox
