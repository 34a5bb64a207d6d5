#include <algorithm>
#include <set>
#include <tuple>

#include "core/operations/doctor/finding.hpp"

namespace core {
namespace {

bool is_any_of(const Finding& finding, std::initializer_list<Check> some) {
  return std::any_of(some.begin(), some.end(),
                     [&](const Check& check) { return finding.is(check); });
}

/// Only critical findings count. As a warning, the same type of finding is about a member object
/// whose deletion is suppressed or has not been set off, so the object is in no danger.
bool needs_rescue(const Finding& finding) {
  return finding.check.severity == Severity::critical &&
         is_any_of(finding, {checks::k_deletion_pending, checks::k_no_destination,
                             checks::k_recovered_member});
}

bool starts_agent(const Finding& finding) {
  return is_any_of(finding, {checks::k_dead_agent, checks::k_stopped_agent});
}

bool may_bring_member_back(const Finding& finding) {
  return is_any_of(
      finding, {checks::k_missing_credentials, checks::k_refused_credentials,
                checks::k_expired_credentials, checks::k_expiring_credentials,
                checks::k_untrusted_server, checks::k_wrong_cluster_id, checks::k_removal_stuck});
}

void put_rescue_first(Findings& findings) {
  std::set<std::string> endangered;
  std::set<std::string> unchecked;
  for (const Finding& finding : findings) {
    if (needs_rescue(finding)) {
      endangered.insert(finding.cluster);
    } else if (finding.is(checks::k_unknown)) {
      unchecked.insert(finding.cluster);
    }
  }
  for (Finding& finding : findings) {
    const bool is_endangered = endangered.contains(finding.cluster);
    const bool is_unchecked =
        unchecked.contains(finding.cluster) || unchecked.contains(k_control_plane.cluster);
    const bool may_start_deletions = (is_endangered && may_bring_member_back(finding)) ||
                                     (!endangered.empty() && finding.is(checks::k_dead_controller));
    if (starts_agent(finding) && (is_endangered || is_unchecked)) {
      finding.evidence += is_endangered
                              ? "; rescue first, or the agent deletes objects that are still wanted"
                              : "; rescue first, since doctor could not check whether the agent "
                                "would delete objects that are still wanted";
      finding.remedy = hints::musterctl({"rescue", finding.cluster}) + " && " + finding.remedy;
    } else if (may_start_deletions) {
      finding.remedy = "only after the rescue above: " + finding.remedy;
    }
  }
}

}  // namespace

void order_findings(Findings& findings) {
  put_rescue_first(findings);
  const auto rank = [](const Finding& one) {
    return std::tuple(!needs_rescue(one), -static_cast<int>(one.check.severity),
                      std::string_view(one.check.id), std::string_view(one.cluster),
                      std::string_view(one.object));
  };
  std::stable_sort(findings.begin(), findings.end(),
                   [&](const Finding& a, const Finding& b) { return rank(a) < rank(b); });
}

}  // namespace core
