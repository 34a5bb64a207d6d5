#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "sandbox/pods.hpp"
#include "sandbox/supervisor.hpp"

namespace sandbox {

/// What the Pods of one member share.
struct PodHost {
  const Runtime& runtime;
  kubeio::Api& api;
  kubeio::Connection member;  ///< Its address and CA, with no credentials.
  std::string musterctl;
  std::vector<std::string> extra_args;
  std::string log;
};

/// Stands in for the container of one agent Pod, by keeping `musterctl agent` running.
class AgentPod {
 public:
  /// `folder` gets its mounted Secrets and its token. `on_change` is called from the loop when the
  /// agent has started or ended, and must not destroy the Pod.
  AgentPod(const PodHost& host, std::string folder, std::function<void()> on_change);
  AgentPod(const AgentPod&) = delete;
  AgentPod& operator=(const AgentPod&) = delete;
  ~AgentPod();

  /// Runs this from now on, once an agent that runs anything else has ended. Nothing stops it.
  void want(const std::optional<AgentSpec>& spec);

  /// Whether the agent that is wanted runs.
  [[nodiscard]] bool is_up() const { return m_process && !m_kill_at; }
  [[nodiscard]] bool is_finished() const { return !m_spec && !m_process; }

 private:
  void mount(const std::string& secret);
  void write_secret(const Object& secret);
  void tick();
  void request_token();
  [[nodiscard]] Result<> run(const std::string& token);

  const PodHost& m_host;
  std::string m_folder;
  std::function<void()> m_on_change;
  std::optional<AgentSpec> m_spec;
  std::set<std::string> m_unmounted;
  std::optional<Process> m_process;
  std::optional<Time> m_kill_at;  ///< Set once the process has been asked to end.
  Time m_next_start;
  std::vector<kubeio::Pending> m_watches;
  kubeio::Pending m_token_request;
  kubeio::Pending m_timer;
};

}  // namespace sandbox
