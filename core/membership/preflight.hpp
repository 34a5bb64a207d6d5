#pragma once

#include <optional>
#include <vector>

#include "core/membership/cluster_registration.hpp"

// The checks before an attach or a detach. They only read, and they add every problem that they
// find to the plan's failures, so that the user learns of all problems at once.
namespace core {

/// Adds one failure that lists every permission of `wanted` that is missing on the server.
void check_permissions(View& view, Plan& plan, const Endpoint& endpoint,
                       const std::vector<kubeio::Access>& wanted);

/// Checks that the server answers, that the credentials may create these objects and have the
/// `further` permissions, and that no unusable object already has one of their names. Returns the
/// server's cluster ID.
std::optional<std::string> check_endpoint(View& view, Plan& plan, const Endpoint& endpoint,
                                          const std::vector<DesiredObject>& desired_objects,
                                          std::vector<kubeio::Access> further = {});

/// Checks that the member is not the control plane itself, and that no other Cluster has the
/// member's name or ID. If such a Cluster is terminating, the plan waits for it. If an ID is
/// missing, the checks that need it are skipped and nothing is returned.
std::optional<MemberIdentity> check_identity(View& view, Plan& plan,
                                             const ClusterRegisterOptions& options,
                                             const std::optional<std::string>& member_id,
                                             const std::optional<std::string>& control_plane_id);

/// Checks that the Secrets for the member's tokens are free to use. A Secret of that name may be
/// unrelated, or even belong to another cluster: `a-impersonator` is both a valid cluster name and
/// the name of the impersonator Secret of the cluster `a`.
void check_stored_secrets(View& view, Plan& plan, const ClusterRegisterOptions& options,
                          const Objects& clusters);

/// Rewrites the error to say that the server is not a Karmada control plane.
[[nodiscard]] Error not_a_control_plane(Error error);
/// Applies `not_a_control_plane` to a read of Karmada's objects that failed because the server has
/// no such API.
[[nodiscard]] Unknown explain_control_plane_failure(Unknown unknown);

}  // namespace core
