#pragma once

#include <optional>
#include <string>
#include <vector>

#include "kubeio/meta/api.hpp"
#include "sandbox/vocabulary.hpp"

// What the stand-in kubelet makes of a Pod. Nothing here has an effect.
namespace sandbox {

enum class PodState { pending, unready, ready, succeeded };

/// The state of a Pod that is not an agent's. `workload` is its topmost owner, or the Pod itself.
[[nodiscard]] PodState state_of(const Object& pod, const Object& workload);

/// Whether the Pod has succeeded or failed, after which its status never changes.
[[nodiscard]] bool has_ended(const Object& pod);

/// Brings the Pod's status to this state. Nothing if it is so already, nor for `pending`.
[[nodiscard]] std::optional<kubeio::Write> report_state(const Object& pod, PodState state,
                                                        Time now);

/// Ends the grace period of a terminating Pod. Nothing if only finalizers keep the Pod.
[[nodiscard]] std::optional<kubeio::Write> finish_deletion(const Object& pod);

/// Assigns the Pod to the node, as a scheduler does.
[[nodiscard]] kubeio::Write bind_to(const Object& pod, const std::string& node);

struct SecretMount {
  std::string secret;
  std::string path;  ///< In the container.

  bool operator==(const SecretMount&) const = default;
};

/// What it takes to run the agent of one Pod.
struct AgentSpec {
  std::string ns;
  std::string service_account;
  std::vector<std::string> args;  ///< Without the program.
  std::vector<SecretMount> mounts;

  bool operator==(const AgentSpec&) const = default;
};

/// Nothing unless a container's command is `karmada-agent`.
[[nodiscard]] std::optional<AgentSpec> agent_spec(const Object& pod);

/// The arguments, with each path into a mount turned into one under `folder/SECRET`.
[[nodiscard]] std::vector<std::string> local_args(const AgentSpec& spec, const std::string& folder);

}  // namespace sandbox
