#include "core/membership/agent_report.hpp"

#include <algorithm>

#include "core/helper/object_edit.hpp"

namespace core {
namespace {

constexpr const char* k_agent_report_annotation = "musterctl.karmada.io/agent";
constexpr const char* k_no_reported_expiry = "never";

std::string reported_expiry_text(const std::optional<Time>& expiry) {
  return !expiry                  ? ""
         : *expiry == Time::max() ? k_no_reported_expiry
                                  : kubeio::format_time(*expiry);
}

std::optional<Time> reported_expiry(const std::string& text) {
  return text == k_no_reported_expiry ? Time::max() : kubeio::parse_time(text);
}

}  // namespace

FirstExpiries first_expiries(const std::vector<MemberCredential>& credentials, bool of_agent) {
  FirstExpiries first;
  for (const MemberCredential& one : credentials) {
    if (one.is_agents == of_agent) {
      auto& expiry = std::string_view(one.type) == "ca" ? first.ca : first.credential;
      const Time until = one.validity ? one.validity->until : Time::max();
      expiry = std::min(expiry.value_or(until), until);
    }
  }
  return first;
}

AgentReport make_agent_report(std::string version, const Connection& control_plane) {
  return {std::move(version),
          first_expiries(credentials_in_agent_kubeconfig({}, control_plane), true)};
}

void write_agent_report(Json& lease, const AgentReport& report) {
  const Json annotation = {{"version", report.version},
                           {"credentialExpiry", reported_expiry_text(report.expiries.credential)},
                           {"caExpiry", reported_expiry_text(report.expiries.ca)},
                           {"renewTime", text_at(lease, "spec.renewTime")}};
  set_annotation_json(lease, k_agent_report_annotation, annotation);
}

std::optional<AgentReport> read_agent_report(const Object& lease) {
  const Json annotation = annotation_json(lease, k_agent_report_annotation);
  const auto written = kubeio::parse_time(text_at(annotation, "renewTime"));
  if (!written || written != kubeio::parse_time(lease.text("spec.renewTime"))) {
    return std::nullopt;
  }
  return AgentReport{text_at(annotation, "version"),
                     {reported_expiry(text_at(annotation, "credentialExpiry")),
                      reported_expiry(text_at(annotation, "caExpiry"))}};
}

}  // namespace core
