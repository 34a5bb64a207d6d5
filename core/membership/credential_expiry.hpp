#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/api/cluster.hpp"
#include "core/membership/agent_objects.hpp"
#include "core/membership/invitation.hpp"
#include "core/membership/reach_member.hpp"

// Which credentials an attached member has, and when each one expires. `doctor`, `rotate` and
// `get clusters -o wide` all read them here.
namespace core {

struct Validity {
  Time from;
  Time until;
};

/// Reads the `iat` and `exp` claims of a JSON Web Token, without verifying the token. Returns
/// nothing for a token that never expires or is not a JSON Web Token.
[[nodiscard]] std::optional<Validity> token_validity(std::string_view token);
/// Returns the validity of the first certificate in a PEM chain.
[[nodiscard]] std::optional<Validity> leaf_validity(std::string_view pem);
/// Returns the validity of the CA that expires last, since a bundle keeps the old CAs during a
/// rotation.
[[nodiscard]] std::optional<Validity> bundle_validity(std::string_view pem);

struct MemberCredential {
  ObjectRef secret;              ///< Where the credential is stored.
  bool is_agents = false;        ///< The Secret is the agent's, on the member.
  const char* type = "";         ///< "token", "certificate" or "ca".
  const char* description = "";  ///< The subject of a sentence, such as "the agent's certificate".
  std::optional<Validity> validity;  ///< Nothing if the credential states no expiry.
};

/// The token and the CA that a Secret on the control plane holds for a member.
[[nodiscard]] std::vector<MemberCredential> credentials_in_stored_secret(const Object& secret);
/// The certificate, the token and the CA that the kubeconfig in an agent's Secret holds.
[[nodiscard]] std::vector<MemberCredential> credentials_in_agent_kubeconfig(
    const ObjectRef& secret, const Connection& kubeconfig);

/// The certificate that an invitation has handed out. Returns nothing once the agent may have
/// another one: it is due to renew that certificate, or the member is Ready although that one has
/// expired.
[[nodiscard]] std::optional<MemberCredential> invited_certificate(const InvitationRecord& record,
                                                                  const Cluster& cluster, Time now);

/// Whether the agent, whose kubeconfig is given, works for this attachment.
[[nodiscard]] bool is_agent_of(const Agent& agent, const Connection& kubeconfig,
                               const Attachment& attachment, const Connection& control_plane);

struct MemberCredentials {
  std::vector<MemberCredential> found;
  /// Why other credentials have not been read. Those may have expired. While one of these reads is
  /// pending, call again.
  std::vector<Unknown> unread;
  /// Set for an invited member that has no address, unless the user has a connection to it. The
  /// agent's Secret cannot be read then, and `found` has only the `invited_certificate` in its
  /// place.
  std::optional<InvitationRecord> invitation;

  [[nodiscard]] bool is_pending() const;
};

/// Reads the credentials that the control plane stores for the member and, for a pull member, the
/// agent's. No request goes to a push member.
[[nodiscard]] MemberCredentials read_member_credentials(View& view, const Cluster& cluster,
                                                        const CredentialSources& sources);

}  // namespace core
