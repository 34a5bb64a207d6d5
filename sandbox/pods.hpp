#pragma once

#include <optional>
#include <string>
#include <vector>

#include "kubeio/meta/api.hpp"
#include "sandbox/aliases.hpp"

// Decides the status that the fake kubelet reports for a Pod, and reads how to run an agent Pod.
// These functions only build values, and send nothing.
namespace sandbox {

enum class PodState { pending, unready, ready, succeeded };

/// Returns the state that a Pod should have, regardless of any agent process. `workload` is the
/// Pod's topmost owner, or the Pod itself. A Pod with "fake" in an image's name stays pending.
[[nodiscard]] PodState state_of(const Object& pod, const Object& workload);

/// Whether the Pod has succeeded or failed, after which its status never changes.
[[nodiscard]] bool has_ended(const Object& pod);

/// Returns the status patch that puts the Pod into `state`. There is none if the Pod is already in
/// that state or has ended, or if `state` is `PodState::pending`. `restarts` is how often the
/// Pod's agent has exited by itself.
[[nodiscard]] std::optional<kubeio::Write> report_state(const Object& pod, PodState state, Time now,
                                                        int restarts = 0);

/// Deletes a terminating Pod with a grace period of zero, as a kubelet does. There is no write if
/// the Pod is only waiting for finalizers.
[[nodiscard]] std::optional<kubeio::Write> finish_deletion(const Object& pod);

/// Assigns the Pod to the node, as a scheduler does.
[[nodiscard]] kubeio::Write bind_to(const Object& pod, const std::string& node);

struct SecretMount {
  std::string secret;
  std::string path;  ///< The mount path in the container.

  bool operator==(const SecretMount&) const = default;
};

/// What is needed to run the agent of one Pod as a local process.
struct AgentSpec {
  std::string ns;
  std::string service_account;
  std::vector<std::string> args;  ///< The container's command and args, without the program.
  std::vector<SecretMount> mounts;
  /// The image has "crash" in its name, so the agent exits a few seconds after each start.
  bool crashes = false;

  bool operator==(const AgentSpec&) const = default;
};

/// Returns `std::nullopt` unless the command of one of the Pod's containers is `karmada-agent`.
[[nodiscard]] std::optional<AgentSpec> agent_spec(const Object& pod);

/// Returns the agent's arguments, with each path in a mounted Secret rewritten to `folder/SECRET`.
[[nodiscard]] std::vector<std::string> local_args(const AgentSpec& spec, const std::string& folder);

}  // namespace sandbox
