#pragma once

#include <string>
#include <vector>

#include "core/membership/cluster_registration.hpp"

// The accounts that the control plane has on a member, and its copies of their tokens.
namespace core {

/// Where the credentials of one cluster are.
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

/// What the control plane uses on the member while `rotate` makes one of its accounts again.
struct StandInRefs {
  StandInRefs(const std::string& cluster, const std::string& ns, bool for_impersonator);

  ObjectRef account;
  ObjectRef token;
  ObjectRef binding;
};

inline constexpr const char* k_account_role_prefix = "karmada-controller-manager:";

/// The Secret into which the member puts a token for the account of the same name.
[[nodiscard]] Need token_secret(const Site& member, const ObjectRef& ref);
/// What to say while that has not happened.
[[nodiscard]] Error unfilled_token(const std::string& cluster, const ObjectRef& secret);
/// The CAs for the control plane to trust, from the enrolment and the member's token Secret.
[[nodiscard]] std::string member_ca_bundle(const Enrolment& enrolment, const Object& token);
/// Whether the Cluster is Ready, and the enrolment leaves its address and CA as they are.
[[nodiscard]] bool keeps_route(const Enrolment& enrolment, const Identity& identity);
/// The `ownerReferences` of a Secret that stores a token of this Cluster's.
[[nodiscard]] Json credential_owners(const Object& cluster);

/// The namespace, accounts, role, binding and token Secrets on the member.
[[nodiscard]] std::vector<Need> account_needs(const Enrolment& enrolment);

/// The namespace for the tokens on the control plane.
[[nodiscard]] Need credentials_home(const Enrolment& enrolment);

/// Waits for the member to fill in the tokens, and stores them on the control plane, in place of
/// any stale ones. Once there is a Cluster, it owns them.
[[nodiscard]] Plan store_credentials(View& view, const Enrolment& enrolment,
                                     const Identity& identity);

/// Whether a Secret on the control plane is one that stores a member's token, whoever made it.
[[nodiscard]] bool is_stored_credential(const Object& secret);

}  // namespace core
