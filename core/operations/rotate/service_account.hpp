#pragma once

#include <string>
#include <vector>

#include "core/membership/credentials.hpp"
#include "core/operations/rotate/connection.hpp"

// Recreates one of the two ServiceAccounts that the control plane has on a member: the main one
// (`karmada-NAME`) or the impersonator. token_rotation.hpp explains why. Each stage resumes from
// whatever state an interrupted run has left.
namespace core {

/// One ServiceAccount whose token is rotated.
struct RotatedAccount {
  bool is_impersonator = false;
  ObjectRef account;  ///< The ServiceAccount. Its token Secret has the same name.
  ObjectRef binding;
  /// The Secret on the control plane that stores the token.
  ObjectRef stored;
  TemporaryAccountRefs temporary;
  /// If not empty, the ServiceAccount is shared and is not recreated, and this says why. It then
  /// gets a new token only if the member rejects its current one.
  std::string shared_reason;
  std::string old_token;  ///< The token that was stored when the rotation started.
};

struct TokenRotation : RotationSubject {
  RotationRoute route;
  std::vector<RotatedAccount> accounts;  ///< The impersonator is last.
  /// The main ServiceAccount's ClusterRole and ClusterRoleBinding, where they are missing.
  std::vector<DesiredObject> missing_rbac;
  /// The UIDs of the token Secrets that existed at the start. If the member rejects the token of
  /// such a Secret, its signing key has been replaced, and the Secret is recreated. A rejected
  /// token of a newer Secret is retried, since not every API server may know of it yet.
  std::vector<std::string> old_secrets;
};

/// Connects to the member with the token, over `RotationRoute::verification`. `label` tells this
/// connection apart from those with other tokens.
[[nodiscard]] Endpoint connect_with_token(View& view, const TokenRotation& rotation,
                                          const std::string& label, const std::string& token);

/// The token in a Secret, or empty if the Secret is not present.
[[nodiscard]] std::string token_in(const Observed<Object>& secret);

enum class AccountStage {
  /// Creates the temporary ServiceAccount, verifies its token, and stores that token on the control
  /// plane with a CA bundle that is valid for both the old and the new route.
  switch_to_temporary,
  /// Deletes and recreates the ServiceAccount, verifies its new token, and stores that token.
  replace,
  /// Deletes the temporary ServiceAccount, unless the control plane still stores its token.
  delete_temporary,
};

[[nodiscard]] Plan reconcile_account(View& view, const TokenRotation& rotation,
                                     const RotatedAccount& account, AccountStage stage);

}  // namespace core
