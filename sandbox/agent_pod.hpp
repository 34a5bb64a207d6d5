#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "sandbox/pods.hpp"
#include "sandbox/supervisor.hpp"

// The fake kubelet runs no containers. For a karmada-agent Pod, it runs `musterctl agent` as a
// local process instead.
namespace sandbox {

/// What all agent Pods of one member share.
struct PodHost {
  const Runtime& runtime;
  kubeio::Api& api;
  kubeio::Connection member;  ///< The member's address and CA, without credentials.
  /// The path of the musterctl binary.
  std::string musterctl;
  std::vector<std::string> extra_args;
  std::string log;
};

/// Keeps one `musterctl agent` process running in place of the container of one agent Pod.
class AgentPod {
 public:
  /// The Pod's mounted Secrets and its kubeconfig are written to `folder`. The event loop calls
  /// `on_change` when the agent has started or exited. `on_change` must not destroy this object.
  AgentPod(const PodHost& host, std::string folder, std::function<void()> on_change);
  AgentPod(const AgentPod&) = delete;
  AgentPod& operator=(const AgentPod&) = delete;
  ~AgentPod();

  /// Sets the agent that should run. An agent with another spec is stopped first. With
  /// `std::nullopt`, the agent is stopped and none is started.
  void set_desired_spec(const std::optional<AgentSpec>& spec);

  /// Whether an agent with the desired spec is running.
  [[nodiscard]] bool is_up() const { return m_process && !m_kill_at; }
  [[nodiscard]] bool is_finished() const { return !m_spec && !m_process; }
  /// How often the agent has exited without having been stopped.
  [[nodiscard]] int restarts() const { return m_restarts; }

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
  /// The Secrets whose files have not been written yet.
  std::set<std::string> m_unmounted;
  std::optional<Process> m_process;
  std::optional<Time> m_kill_at;  ///< When to send SIGKILL. Set once SIGTERM has been sent.
  std::optional<Time> m_crash_at;
  int m_restarts = 0;
  Time m_next_start;
  std::vector<kubeio::CancelHandle> m_watches;
  kubeio::CancelHandle m_token_request;
  kubeio::CancelHandle m_timer;
};

}  // namespace sandbox
