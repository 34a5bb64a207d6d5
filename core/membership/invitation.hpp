#pragma once

#include <optional>
#include <string>

#include "core/membership/ownership.hpp"

// What the control plane records of an invitation. The record is an annotation on the agent's
// ClusterRole, which the agent may read and may not change, and which a detach deletes.
//
// An invitation creates no Cluster: karmada-agent refuses to start if a Cluster of its name lacks
// the member's ID, and that ID is not known without access to the member.
namespace core {

inline constexpr const char* k_invitation_annotation = "musterctl.karmada.io/invitation";
/// On a Cluster: it has had the labels of its invitation. Labels may be changed freely afterwards.
inline constexpr const char* k_labelled_annotation = "musterctl.karmada.io/labelled";

struct InvitationRecord {
  /// These four describe the last Secret that was handed out, if there was one.
  std::optional<Time> issued;
  std::optional<Time> expires;
  std::string server;
  std::string agent_namespace;
  /// The labels and annotations that the Cluster is to get once it exists.
  StringMap labels;
  StringMap annotations;
  /// These two describe the last manifests.
  std::string image;
  bool rotates_certificate = true;

  [[nodiscard]] std::string to_annotation() const;
  /// The merge patch that gives them to the Cluster.
  [[nodiscard]] Json cluster_patch() const;
};

/// What to do about an invitation's certificate that is about to expire.
inline constexpr const char* k_renew_invitation =
    "invite the member again with the same flags and --renew, and have the new Secret applied";

/// The start of the name of the Job that labels the Cluster.
inline constexpr const char* k_labelling_job_prefix = "karmada-cluster-labels-";

/// The name of an invited agent's ClusterRole and ClusterRoleBinding on the member. Applying a
/// binding replaces its subjects, so an agent in a namespace of its own, as for a second control
/// plane, must not share the binding of the first agent.
[[nodiscard]] std::string invited_member_role(const std::string& agent_namespace);

/// Returns nothing if the agent's ClusterRole was not created for an invitation.
[[nodiscard]] std::optional<InvitationRecord> read_invitation(const Object& role);
/// Reads the cluster's invitation. It counts as absent if the user may not read the ClusterRole.
[[nodiscard]] Observed<InvitationRecord> find_invitation(View& view, const std::string& cluster);

/// A preflight check for a name that has no Cluster. It refuses the attach if the holder of an
/// invitation could then act as the new member, or read its tokens.
void check_not_invited(View& view, Plan& plan, const std::string& name);

}  // namespace core
