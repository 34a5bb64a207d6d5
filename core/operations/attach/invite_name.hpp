#pragma once

#include <optional>
#include <string>

#include "core/api/kinds.hpp"
#include "core/api/names.hpp"
#include "core/membership/tls_bootstrap.hpp"
#include "core/operations/attach/invite.hpp"

// Checks what the control plane already has under the name that is invited: a member, an earlier
// invitation, or what a former member has left.
namespace core {

/// What the phases of `invite` share.
struct InviteState : InviteRequest {
  CsrRequest certificate;
  Invitation* result = nullptr;
  MemberIdentity identity;
  std::optional<InvitationRecord> recorded;  ///< The record before this run.
  Connection route;                          ///< For a new certificate's kubeconfig.

  [[nodiscard]] const std::string& name() const { return cluster_options.name; }
  [[nodiscard]] ObjectRef lease() const {
    return {kinds::k_lease, k_system_namespace, agent_lease_name(name())};
  }
  [[nodiscard]] Error refusal(std::string cause, Hint next) const {
    return {ErrorKind::refused, name(), "", std::move(cause), std::move(next)};
  }
};

/// Reads the Cluster and the earlier invitation into `state`. Returns false while that is not done.
[[nodiscard]] bool check_invited_name(View& view, Plan& plan, InviteState& state);

/// karmada-agent exits at its start if its flags contradict its Cluster, which it may not update.
/// This command cannot change those flags, so only the user knows when the Cluster may change.
void check_cluster_changes(View& view, Plan& plan, const InviteState& state);

/// The rule that the labelling Job needs. The agent may delete and create its Cluster anyway.
[[nodiscard]] Json labelling_rule(const std::string& name);

}  // namespace core
