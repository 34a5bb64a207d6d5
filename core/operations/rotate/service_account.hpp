#pragma once

#include <string>
#include <vector>

#include "core/membership/credentials.hpp"
#include "core/operations/rotate/connection.hpp"

// The decisions of a rotation about one of the control plane's two accounts on a member. Each goes
// on from whatever an interrupted run has left.
namespace core {

struct RenewedAccount {
  bool is_impersonator = false;
  ObjectRef account;  ///< Its token's Secret has the same name.
  ObjectRef binding;
  ObjectRef stored;
  StandInRefs stand_in;
  /// Why it is not made again, if it is not. It then gets a new token only if its own is dead.
  std::string shared;
  std::string old_token;  ///< What was stored at the start.
};

struct TokenRotation : RotationSubject {
  RotationRoute route;
  std::vector<RenewedAccount> accounts;  ///< The impersonator is last.
  std::vector<Need> repairs;             ///< What the main one needs, and has lost.
  /// The UIDs of the token Secrets that were there at the start. One of these whose token is
  /// refused was signed by a key that has gone; a newer one is only not yet known everywhere.
  std::vector<std::string> old_secrets;
};

/// A site that is reached with the token, over the route that tokens are tried by.
[[nodiscard]] Site connect_with_token(View& view, const TokenRotation& rotation,
                                      const std::string& label, const std::string& token);

/// Makes the stand-in, proves its token and stores it, with a CA that is good for both routes.
[[nodiscard]] Plan hand_to_stand_in(View& view, const TokenRotation& rotation,
                                    const RenewedAccount& account);
/// Makes the account again, proves its token and stores it.
[[nodiscard]] Plan replace_account(View& view, const TokenRotation& rotation,
                                   const RenewedAccount& account);
/// Removes the stand-in, unless its token is the stored one.
[[nodiscard]] Plan dismiss_stand_in(View& view, const TokenRotation& rotation,
                                    const RenewedAccount& account);

}  // namespace core
