#include "core/controllers/cluster/csr_approver.hpp"

#include <set>

#include <fmt/core.h>

#include "core/api/condition.hpp"
#include "core/api/kinds.hpp"
#include "core/api/names.hpp"
#include "core/engine/plan/steps.hpp"
#include "core/helper/hints.hpp"
#include "kubeio/base/text.hpp"

namespace core {
namespace {

bool is_undecided(const Object& csr) {
  return !csr.is_terminating() && csr.text("status.certificate").empty() &&
         !find_condition(csr, "Approved") && !find_condition(csr, "Denied");
}

/// The common name that the CSR asks for, if the CSR is for an agent's client certificate and
/// nothing more.
std::optional<std::string> requested_agent(const Object& csr) {
  const auto listed = kubeio::texts_at(csr.json(), "spec.usages");
  std::set<std::string> usages(listed.begin(), listed.end());
  usages.erase("key encipherment");
  if (csr.text("spec.signerName") != k_client_signer ||
      usages != std::set<std::string>{"client auth", "digital signature"}) {
    return std::nullopt;
  }
  const auto request =
      kubeio::parse_csr(kubeio::decode_base64(csr.text("spec.request")).value_or(""));
  if (!request || request->has_alternative_names || !is_agent_subject(request->subject)) {
    return std::nullopt;
  }
  return request->subject.common_name;
}

kubeio::Impersonation requester_of(const Object& csr) {
  kubeio::Impersonation requester{.user = csr.text("spec.username"),
                                  .uid = csr.text("spec.uid"),
                                  .groups = kubeio::texts_at(csr.json(), "spec.groups")};
  for (const auto& [key, values] : at(csr.json(), "spec.extra").items()) {
    requester.extra[key] = kubeio::texts_at(values, "");
  }
  return requester;
}

Step approve(const Object& csr, const std::string& permission, Time now) {
  const std::string reason = fmt::format("{} may create certificatesigningrequests/{}",
                                         csr.text("spec.username"), permission);
  Json body = csr.json();
  set_condition(body["status"], {"Approved", "True", "AutoApproved", reason, now});
  return steps::update(k_control_plane, kinds::k_csr, csr, body, reason, "approval");
}

}  // namespace

bool is_agent_subject(const kubeio::Subject& subject) {
  return subject.organizations == std::vector<std::string>{k_agents_group} &&
         subject.common_name.starts_with(k_agent_user_prefix);
}

Plan reconcile_csr(View& view, const ObjectRef& request) {
  const auto csr = view.get(k_control_plane, request, ReadMode::watch_all);
  if (csr.is_unknown()) {
    return Plan::awaiting(csr.unknown());
  }
  const auto agent = csr.is_present() && is_undecided(*csr) ? requested_agent(*csr) : std::nullopt;
  if (!agent || csr->text("spec.username").empty()) {
    return {};
  }
  const auto requester = requester_of(*csr);
  std::vector<std::string> permissions{"clusteragent"};
  if (requester.user == *agent) {
    permissions.insert(permissions.begin(), "selfclusteragent");
  }
  for (const std::string& permission : permissions) {
    // The access review includes the CSR's name, so a cached result for an earlier CSR is not
    // reused.
    const auto allowed = view.allowed(
        k_control_plane,
        {.verb = "create", .ref = request, .subresource = permission, .who = requester});
    if (allowed.is_unknown()) {
      return Plan::awaiting(allowed.unknown());
    }
    if (*allowed) {
      return Plan::of(approve(*csr, permission, view.server_time(k_control_plane)));
    }
  }
  return {.notes = {{.cluster = k_control_plane.cluster,
                     .object = describe(request),
                     .reason = fmt::format("not approved: {} may not create "
                                           "certificatesigningrequests/{}",
                                           requester.user, permissions.front()),
                     .next = "to approve it anyway: " + hints::approve_csr(request.name)}}};
}

}  // namespace core
