#include "core/membership/tls_bootstrap.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "core/api/condition.hpp"
#include "core/api/kinds.hpp"
#include "core/api/names.hpp"
#include "core/engine/plan/steps.hpp"
#include "core/helper/hints.hpp"
#include "core/helper/rbac.hpp"
#include "core/membership/bootstrap_check.hpp"
#include "kubeio/base/text.hpp"

namespace core {
namespace {

constexpr std::size_t k_suffix_length = 5;
const Endpoint k_control_plane_by_token{k_control_plane.cluster, "token"};

Error bad_token(const BootstrapDiscovery& discovery) {
  return {.cluster = k_control_plane.cluster,
          .cause = fmt::format("the token {} is unknown, expired or deleted", discovery.token.id),
          .next = "create a new token on the control plane: " + hints::create_token()};
}

Error explain_cluster_info_failure(Error error) {
  if (kubeio::is_denied(error) || error.status == 404) {
    return explain_cluster_info_refusal(error);
  }
  error.cluster = k_control_plane.cluster;
  if (error.reason != kubeio::k_unreachable && error.reason != kubeio::k_untrusted) {
    error.object = k_cluster_info_name;
    error.next =
        "check that the address is a Karmada API server's, and that this ConfigMap may be read "
        "anonymously";
  }
  return error;
}

/// Reads `cluster-info` anonymously, and returns its CAs once they have been verified by the
/// token's signature and the pins.
std::optional<std::string> verify_authorities(View& view, Plan& plan,
                                              const BootstrapDiscovery& discovery,
                                              const Endpoint& endpoint, Time signature_deadline) {
  const auto probe = view.probe(endpoint, k_cluster_info_path);
  if (probe.is_unknown()) {
    plan.await(probe.unknown());
    return std::nullopt;
  }
  const auto info = probe->body.and_then(kubeio::parse_json);
  if (!info) {
    plan.failures.push_back(explain_cluster_info_failure(info.error()));
    return std::nullopt;
  }
  auto authorities = kubeio::verified_ca_bundle(Object(*info), discovery.token, discovery.pins);
  if (authorities) {
    return *authorities;
  }
  if (authorities.error().reason != kubeio::k_unsigned) {
    authorities.error().cluster = k_control_plane.cluster;
    plan.failures.push_back(authorities.error());
  } else if (view.now() >= signature_deadline) {
    plan.failures.push_back(bad_token(discovery));
  } else {
    // Anonymous users cannot watch, so `cluster-info` is polled.
    static_cast<void>(view.probe(endpoint, k_cluster_info_path, 100ms));
    plan.requeue_by(signature_deadline).waits.push_back(bad_token(discovery));
    plan.waits.back().cause += ", or too new to have been signed";
  }
  return std::nullopt;
}

}  // namespace

std::optional<Connection> verify_control_plane(View& view, Plan& plan,
                                               const BootstrapDiscovery& discovery,
                                               Time signature_deadline) {
  const Endpoint unverified{k_control_plane.cluster, "unverified"};
  view.connect(unverified, {.server = discovery.server, .insecure = true});
  const auto authorities =
      verify_authorities(view, plan, discovery, unverified, signature_deadline);
  if (!authorities) {
    return std::nullopt;
  }
  // From here on, TLS verifies the server before the token is sent.
  const Connection verified{.server = discovery.server, .ca = *authorities};
  Connection by_token = verified;
  by_token.token = discovery.token.whole();
  view.connect(k_control_plane_by_token, by_token);
  const kubeio::Access request{"create", {kinds::k_csr}};
  const auto allowed = view.allowed(k_control_plane_by_token, request);
  if (allowed.has_failed() && allowed.unknown().error.status == 401) {
    plan.failures.push_back(bad_token(discovery));
  } else if (allowed.is_unknown()) {
    plan.require(allowed.unknown());
  } else if (!*allowed) {
    plan.failures.push_back(
        {.cluster = k_control_plane.cluster,
         .cause = fmt::format("the token {} lacks permission to create {}", discovery.token.id,
                              kinds::k_csr.plural),
         .next =
             "create a token with the default groups; this also checks the control plane's RBAC: " +
             hints::create_token()});
  } else {
    return verified;
  }
  return std::nullopt;
}

Result<CsrRequest> make_csr_request(const std::string& prefix, const std::string& user,
                                    Duration life, std::string reason) {
  return kubeio::make_csr({user, {k_agents_group}}).map([&](const kubeio::KeyPair& request) {
    return CsrRequest{prefix + kubeio::random_text(k_suffix_length), request, life, reason};
  });
}

Json csr_spec(const std::string& pem, Duration life) {
  return {{"request", kubeio::encode_base64(pem)},
          {"signerName", k_client_signer},
          {"expirationSeconds", life / 1s},
          {"usages", Json::array({"digital signature", "key encipherment", "client auth"})}};
}

DesiredObject desired_csr(const CsrRequest& csr) {
  return desired_csr(csr, k_control_plane_by_token);
}

DesiredObject desired_csr(const CsrRequest& csr, const Endpoint& requester) {
  Json body = system_object("", csr.name).json();
  body["spec"] = csr_spec(csr.request.pem, csr.life);
  return {requester, kinds::k_csr, Object(std::move(body)), csr.reason};
}

std::optional<std::string> obtain_certificate(View& view, Plan& plan, const DesiredObject& request,
                                              const Attachment& attachment) {
  const auto seen = view.get(request.endpoint, request.ref(), ReadMode::watch);
  if (seen.is_unknown()) {
    plan.await(seen.unknown());
    return std::nullopt;
  }
  if (seen.is_absent()) {
    plan.steps.push_back(create_marked(request, attachment));
    return std::nullopt;
  }
  Error error{.cluster = k_control_plane.cluster, .object = describe(request.ref())};
  for (const char* outcome : {"Denied", "Failed"}) {
    if (const auto condition = find_condition(*seen, outcome)) {
      error.cause = fmt::format("{} ({}): {}", kubeio::lower_case(outcome), condition->reason,
                                condition->message);
      error.next = "ask the control plane's administrator, then run it again";
      plan.failures.push_back(error);
      return std::nullopt;
    }
  }
  if (auto pem = kubeio::decode_base64(seen->text("status.certificate")); pem && !pem->empty()) {
    return pem;
  }
  Error& wait = plan.waits.emplace_back(error);
  if (find_condition(*seen, "Approved")) {
    wait.cause = "it is approved, but not signed";
    wait.next =
        "check that the control plane's kube-controller-manager runs its csrsigning controller";
  } else {
    wait.cause = "nothing has approved it";
    wait.next =
        "start Karmada's controller-manager (1.12 or later), or run on the control plane: " +
        hints::approve_csr(seen->name());
  }
  return std::nullopt;
}

std::optional<std::string> obtain_approved_certificate(View& view, Plan& plan,
                                                       const DesiredObject& request,
                                                       const Attachment& attachment) {
  const ObjectRef ref = request.ref();
  const auto seen = view.get(request.endpoint, ref, ReadMode::watch);
  const auto may_approve = view.allowed(request.endpoint, {"update", {ref.type}, "approval"});
  const bool is_undecided =
      seen.is_present() && items_at(seen->json(), "status.conditions").empty();
  if (is_undecided && may_approve.is_present() && *may_approve) {
    Json body = seen->json();
    set_condition(body["status"], {"Approved", "True", "ApprovedByRequester",
                                   "approved by musterctl", view.server_time(request.endpoint)});
    plan.steps.push_back(steps::optional(
        steps::update(request.endpoint, ref.type, *seen, body,
                      "approves the request that this command created", "approval")));
  }
  return obtain_certificate(view, plan, request, attachment);
}

bool trust_same_ca(const Connection& one, const Connection& other) {
  const auto ours = kubeio::parse_certificates(one.ca);
  const auto theirs = kubeio::parse_certificates(other.ca);
  return ours && theirs &&
         std::find_first_of(ours->begin(), ours->end(), theirs->begin(), theirs->end(),
                            [](const auto& a, const auto& b) { return a.pin == b.pin; }) !=
             ours->end();
}

bool is_csr_for_cluster(const Object& request, const std::string& cluster) {
  const auto is_named = [&](const std::string& prefix) {
    return request.name().starts_with(prefix) &&
           request.name().size() == prefix.size() + k_suffix_length;
  };
  const bool is_generators = is_named(k_generator_request_prefix + cluster);
  if (!is_generators && !is_named(cluster + "-")) {
    return false;
  }
  const auto parsed =
      kubeio::parse_csr(kubeio::decode_base64(request.text("spec.request")).value_or(""));
  return parsed && parsed->subject.common_name ==
                       (is_generators ? k_generator_user : k_agent_user_prefix + cluster);
}

}  // namespace core
