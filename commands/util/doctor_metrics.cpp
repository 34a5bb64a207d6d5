#include "commands/util/doctor_metrics.hpp"

#include <algorithm>

#include "commands/util/metrics.hpp"

namespace commands {
namespace {

std::uint64_t unix_seconds(kubeio::Time time) {
  const auto seconds = std::chrono::floor<std::chrono::seconds>(time.time_since_epoch()).count();
  return static_cast<std::uint64_t>(std::max<std::int64_t>(seconds, 0));
}

/// As in Karmada's metrics, `member_cluster` only ever names a member.
std::string member_label(const std::string& cluster) {
  return cluster == core::k_control_plane.cluster ? "" : cluster;
}

}  // namespace

std::string doctor_metrics(const Result<core::Diagnosis>& diagnosis, kubeio::Time ended) {
  std::string text =
      metric_family("musterctl_doctor_success", "gauge",
                    "Whether the last run of doctor's checks was completed.",
                    {{"", diagnosis ? 1 : 0}}) +
      metric_family("musterctl_doctor_last_run_timestamp_seconds", "gauge",
                    "When the last run of doctor's checks ended.", {{"", unix_seconds(ended)}});
  if (!diagnosis) {
    return text;
  }
  Samples findings;
  for (const core::Finding& finding : diagnosis->findings) {
    ++findings[metric_labels({{"id", finding.check.id},
                              {"severity", core::severity_name(finding.check.severity)},
                              {"member_cluster", member_label(finding.cluster)}})];
  }
  Samples expiries;
  for (const core::CredentialExpiry& expiry : diagnosis->expiries) {
    expiries[metric_labels({{"member_cluster", member_label(expiry.cluster)},
                            {"object", expiry.object},
                            {"type", expiry.type}})] = unix_seconds(expiry.time);
  }
  return text +
         metric_family("musterctl_doctor_findings", "gauge", "Number of doctor's findings.",
                       findings) +
         metric_family("musterctl_credential_expiry_timestamp_seconds", "gauge",
                       "When a token, a certificate or a CA expires.", expiries);
}

}  // namespace commands
