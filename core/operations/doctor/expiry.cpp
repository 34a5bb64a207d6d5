#include "core/operations/doctor/expiry.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "core/api/binding.hpp"
#include "kubeio/base/text.hpp"
#include "kubeio/pki/jwt.hpp"
#include "kubeio/pki/pki.hpp"

namespace core {

std::optional<Validity> token_validity(std::string_view token) {
  const kubeio::Sensitive jwt{std::string(kubeio::trim(token))};
  const auto claims = kubeio::jwt_claims(jwt);
  if (!claims || !kubeio::has(*claims, "exp")) {
    return std::nullopt;
  }
  return Validity{Time(seconds_at(*claims, "iat")), kubeio::jwt_expiry(jwt).value_or(Time())};
}

std::optional<Validity> leaf_validity(std::string_view pem) {
  const auto chain = kubeio::parse_certificates(pem);
  return chain ? std::optional(Validity{chain->front().not_before, chain->front().not_after})
               : std::nullopt;
}

std::optional<Validity> bundle_validity(std::string_view pem) {
  const auto bundle = kubeio::parse_certificates(pem);
  if (!bundle) {
    return std::nullopt;
  }
  const auto last =
      std::max_element(bundle->begin(), bundle->end(),
                       [](const auto& a, const auto& b) { return a.not_after < b.not_after; });
  return Validity{last->not_before, last->not_after};
}

void record_expiry(const std::optional<Validity>& validity, CredentialExpiry credential,
                   Expiries& expiries) {
  if (validity) {
    credential.time = validity->until;
    expiries.push_back(std::move(credential));
  }
}

void check_expiry(const std::optional<Validity>& validity, Time now, Finding about,
                  Findings& findings) {
  constexpr Duration k_week = std::chrono::days(7);
  constexpr Duration k_month = std::chrono::days(30);
  if (!validity) {
    return;
  }
  const Duration left = validity->until - now;
  if (left > std::clamp((validity->until - validity->from) / 5, k_week, k_month)) {
    return;
  }
  const std::string when = kubeio::format_time(validity->until);
  about.check = left > 0s ? checks::k_expiring_credentials : checks::k_expired_credentials;
  about.evidence += left > 0s ? fmt::format(" expires in {}, at {}", time_span(left), when)
                              : " expired at " + when;
  findings.push_back(std::move(about));
}

}  // namespace core
