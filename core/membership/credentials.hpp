#pragma once

#include <string>
#include <vector>

#include "core/membership/cluster_registration.hpp"

// The ServiceAccounts through which the control plane accesses a member, and the Secrets on the
// control plane that store their tokens. Karmada's counterpart is pkg/util/credential.go.
namespace core {

/// The objects that make up the credentials for one cluster.
struct CredentialRefs {
  CredentialRefs(const std::string& cluster, const std::string& ns);

  // On the member.
  ObjectRef account;
  ObjectRef token;
  ObjectRef role;
  ObjectRef binding;
  ObjectRef impersonator;
  ObjectRef impersonator_token;
  // On the control plane.
  ObjectRef stored;
  ObjectRef stored_impersonator;
};

/// The temporary ServiceAccount on the member, with its token Secret and its ClusterRoleBinding,
/// that the control plane uses while `rotate` recreates one of the permanent ServiceAccounts.
struct TemporaryAccountRefs {
  TemporaryAccountRefs(const std::string& cluster, const std::string& ns, bool for_impersonator);

  ObjectRef account;
  ObjectRef token;
  ObjectRef binding;
};

inline constexpr const char* k_account_role_prefix = "karmada-controller-manager:";

/// The Secret that the member's token controller fills with a token for the ServiceAccount of the
/// same name.
[[nodiscard]] DesiredObject token_secret(const Endpoint& member, const ObjectRef& ref);
/// The error to report while that Secret has no token.
[[nodiscard]] Error token_not_issued(const std::string& cluster, const ObjectRef& secret);
/// Whether the Cluster exists, is Ready, and keeps its current endpoint and CA.
[[nodiscard]] bool keeps_connection(const ClusterRegisterOptions& options,
                                    const MemberIdentity& identity);

/// The Namespace, ServiceAccounts, ClusterRole, ClusterRoleBinding and token Secrets on the member.
[[nodiscard]] std::vector<DesiredObject> desired_account_objects(
    const ClusterRegisterOptions& options);

/// The Namespace on the control plane in which the tokens are stored.
[[nodiscard]] DesiredObject credentials_namespace(const ClusterRegisterOptions& options);

/// Uses a push member's token in the way that the control plane will, and sets
/// `trusts_system_roots` if only the system's root CAs verify the endpoint. The plan is settled
/// once the member has accepted the token. It is also settled if the endpoint is meant only for the
/// control plane and cannot be tested from this machine.
[[nodiscard]] Plan check_member_token(View& view, ClusterRegisterOptions& options,
                                      Duration timeout);

/// Waits for the member to issue the tokens, and stores them on the control plane, replacing any
/// stale ones. Once the Cluster exists, it is made the owner of those Secrets.
[[nodiscard]] Plan store_credentials(View& view, const ClusterRegisterOptions& options,
                                     const MemberIdentity& identity);

/// Whether a Secret on the control plane stores a member's token, whichever tool created the
/// Secret.
[[nodiscard]] bool is_stored_credential(const Object& secret);

}  // namespace core
