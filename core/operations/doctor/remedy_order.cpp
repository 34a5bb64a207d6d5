#include "core/operations/doctor/remedy_order.hpp"

#include <algorithm>
#include <set>
#include <tuple>

namespace core {
namespace {

bool is_any_of(const Finding& finding, std::initializer_list<Symptom> some) {
  return std::any_of(some.begin(), some.end(),
                     [&](const Symptom& symptom) { return finding.is(symptom); });
}

/// Only critical findings count. As a warning, the same type of finding is about a member object
/// whose deletion is suppressed or has not been set off, so the object is in no danger.
bool needs_rescue(const Finding& finding) {
  return finding.symptom.severity == Severity::critical &&
         is_any_of(finding, {symptoms::k_deletion_pending, symptoms::k_no_destination,
                             symptoms::k_recovered_member});
}

bool starts_agent(const Finding& finding) {
  return is_any_of(finding, {symptoms::k_dead_agent, symptoms::k_stopped_agent});
}

bool may_bring_member_back(const Finding& finding) {
  return is_any_of(
      finding, {symptoms::k_missing_credentials, symptoms::k_refused_credentials,
                symptoms::k_expired_credentials, symptoms::k_expiring_credentials,
                symptoms::k_untrusted_server, symptoms::k_other_server, symptoms::k_removal_stuck});
}

void put_rescue_first(Findings& findings) {
  std::set<std::string> endangered;
  std::set<std::string> unchecked;
  for (const Finding& finding : findings) {
    if (needs_rescue(finding)) {
      endangered.insert(finding.cluster);
    } else if (finding.is(symptoms::k_unknown)) {
      unchecked.insert(finding.cluster);
    }
  }
  for (Finding& finding : findings) {
    const bool is_endangered = endangered.contains(finding.cluster);
    const bool is_unchecked =
        unchecked.contains(finding.cluster) || unchecked.contains(k_hub.cluster);
    if (starts_agent(finding) && (is_endangered || is_unchecked)) {
      finding.evidence += is_endangered
                              ? "; rescue first, or the agent deletes objects that are still wanted"
                              : "; rescue first, since doctor could not check whether the agent "
                                "would delete objects that are still wanted";
      finding.mend = hints::musterctl({"rescue", finding.cluster}) + " && " + finding.mend;
    } else if ((is_endangered && may_bring_member_back(finding)) ||
               (!endangered.empty() && finding.is(symptoms::k_dead_controller))) {
      finding.mend = "only after the rescue above: " + finding.mend;
    }
  }
}

}  // namespace

void order_findings(Findings& findings) {
  put_rescue_first(findings);
  const auto rank = [](const Finding& one) {
    return std::tuple(!needs_rescue(one), -static_cast<int>(one.symptom.severity),
                      std::string_view(one.symptom.id), std::string_view(one.cluster),
                      std::string_view(one.object));
  };
  std::stable_sort(findings.begin(), findings.end(),
                   [&](const Finding& a, const Finding& b) { return rank(a) < rank(b); });
}

}  // namespace core
