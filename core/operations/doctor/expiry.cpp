#include "core/operations/doctor/expiry.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "core/api/binding.hpp"

namespace core {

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
