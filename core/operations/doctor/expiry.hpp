#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/operations/doctor/finding.hpp"

// Reads the validity periods of tokens and certificates, and reports those that have expired or
// will expire soon.
namespace core {

struct Validity {
  Time from;
  Time until;
};

/// When one credential expires, however far off that is.
struct CredentialExpiry {
  std::string cluster;
  std::string object;     ///< Where the credential is stored.
  const char* type = "";  ///< "token", "bootstrap-token", "certificate" or "ca".
  Time time;
};

using Expiries = std::vector<CredentialExpiry>;

/// Appends the credential with the end of `validity` as its time. A credential that never expires
/// has no validity, and is left out.
void record_expiry(const std::optional<Validity>& validity, CredentialExpiry credential,
                   Expiries& expiries);

/// Reads the `iat` and `exp` claims of a JSON Web Token, without verifying the token. Returns
/// nothing for a token that never expires or is not a JSON Web Token.
[[nodiscard]] std::optional<Validity> token_validity(std::string_view token);
/// Returns the validity of the first certificate in a PEM chain.
[[nodiscard]] std::optional<Validity> leaf_validity(std::string_view pem);
/// Returns the validity of the CA that expires last, since a bundle keeps the old CAs during a
/// rotation.
[[nodiscard]] std::optional<Validity> bundle_validity(std::string_view pem);

/// Appends `about` to `findings` if the credential has expired, expires within a week, or expires
/// within 30 days and is in the last fifth of its life. `about.evidence` must name the credential,
/// as in "its token". This function completes that sentence, and sets the finding's type.
void check_expiry(const std::optional<Validity>& validity, Time now, Finding about,
                  Findings& findings);

}  // namespace core
