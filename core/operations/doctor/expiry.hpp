#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/membership/credential_expiry.hpp"
#include "core/operations/doctor/finding.hpp"

// Reports the tokens and certificates that have expired or will expire soon.
namespace core {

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

/// Appends `about` to `findings` if the credential has expired, expires within a week, or expires
/// within 30 days and is in the last fifth of its life. `about.evidence` must name the credential,
/// as in "its token". This function completes that sentence, and sets the finding's type.
void check_expiry(const std::optional<Validity>& validity, Time now, Finding about,
                  Findings& findings);

}  // namespace core
