#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/operations/doctor/finding.hpp"

namespace core {

struct Validity {
  Time from;
  Time until;
};

/// What a JSON Web Token says of itself. Nothing for one that never expires, or is opaque.
[[nodiscard]] std::optional<Validity> token_validity(std::string_view token);
/// That of a chain's first certificate.
[[nodiscard]] std::optional<Validity> leaf_validity(std::string_view pem);
/// That of the authority which lasts longest, since a bundle keeps old ones through a rotation.
[[nodiscard]] std::optional<Validity> bundle_validity(std::string_view pem);

/// Adds `about` as a finding if the credential, which its evidence names, has expired or soon will:
/// within a week, or within 30 days and the last fifth of its life.
void check_expiry(const std::optional<Validity>& validity, Time now, Finding about,
                  Findings& findings);

}  // namespace core
