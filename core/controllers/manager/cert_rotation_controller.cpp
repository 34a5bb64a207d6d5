#include "core/controllers/manager/cert_rotation_controller.hpp"

#include <algorithm>

#include "core/api/condition.hpp"
#include "core/api/kinds.hpp"
#include "core/controllers/cluster/csr_approver.hpp"
#include "core/engine/plan/steps.hpp"
#include "core/helper/hints.hpp"
#include "core/membership/agent_objects.hpp"
#include "core/membership/tls_bootstrap.hpp"
#include "kubeio/base/text.hpp"
#include "kubeio/kubeconfig/kubeconfig.hpp"
#include "kubeio/yaml/yaml.hpp"

namespace core {
namespace {

/// Kubernetes' signer backdates a certificate by this much. The shortest lifetime that a CSR may
/// ask for is twice as long.
constexpr Duration k_backdating = 5min;

std::optional<kubeio::Certificate> leaf_of(const std::string& pem) {
  auto chain = kubeio::parse_certificates(pem);
  return chain ? std::optional(std::move(chain->front())) : std::nullopt;
}

Time expiry_of(const std::string& pem) {
  const auto leaf = leaf_of(pem);
  return leaf ? leaf->not_after : Time();
}

}  // namespace

Step store_certificate(const Endpoint& member, const Object& secret, const std::string& key,
                       const Connection& old, const Connection& now) {
  Json config = kubeio::parse_yaml(secret.secret_data(key)).value_or(Json::object());
  for (Json& entry : config["users"]) {
    if (kubeio::decode_base64(text_at(entry, "user.client-certificate-data")) ==
        old.client_certificate) {
      entry["user"]["client-certificate-data"] = kubeio::encode_base64(now.client_certificate);
      entry["user"]["client-key-data"] = kubeio::encode_base64(now.client_key.reveal());
    }
  }
  for (Json& entry : config["clusters"]) {
    if (now.ca != old.ca && text_at(entry, "cluster.server") == old.server) {
      entry["cluster"]["certificate-authority-data"] = kubeio::encode_base64(now.ca);
    }
  }
  Json body = secret.json();
  body["data"][key] = kubeio::encode_base64(kubeio::to_yaml(config));
  return steps::update(member, kinds::k_secret, secret, body, "the agent has a new certificate");
}

CertRotationController::CertRotationController(Connection control_plane,
                                               CertRotationOptions options)
    : m_control_plane(std::move(control_plane)), m_options(std::move(options)) {}

Plan CertRotationController::reconcile(View& view, bool leading) {
  const auto current = leaf_of(m_control_plane.client_certificate);
  if (!current || !is_agent_subject(current->subject)) {
    return {};
  }
  const ObjectRef ref{kinds::k_secret, m_options.secret_namespace, k_agent_kubeconfig};
  const auto secret = view.get(m_options.member, ref, ReadMode::watch);
  if (secret.is_pending()) {
    return Plan::awaiting(secret.unknown());
  }
  const auto stored = stored_in(secret, current->subject);
  if (stored && switch_certificate(view, stored->client_certificate, stored->client_key)) {
    return {.requeue_at = view.now()};
  }

  // Store a renewed certificate only once. If another one replaces it in the Secret afterwards,
  // someone has done that on purpose.
  m_renewed =
      m_renewed && (!stored || stored->client_certificate != m_control_plane.client_certificate);
  Plan plan;
  if (m_renewed && stored && expiry_of(stored->client_certificate) < current->not_after) {
    Connection renewed = m_control_plane;
    renewed.ca = stored->ca;
    plan.steps.push_back(
        store_certificate(m_options.member, *secret, k_agent_kubeconfig, *stored, renewed));
  } else if (m_renewed && secret.is_unknown()) {
    plan.await(secret.unknown());
  } else if (m_renewed && !stored) {
    plan.notes.push_back({.cluster = m_options.cluster,
                          .object = describe(ref),
                          .reason = "the Secret does not hold this agent's kubeconfig, so the "
                                    "renewed certificate will be lost when this process exits",
                          .next = "check --karmada-kubeconfig-namespace"});
  }
  const auto reserve = std::chrono::duration_cast<Duration>(
      (current->not_after - current->not_before) * m_options.remaining_fraction);
  const Duration left = std::max(current->not_after - reserve - view.server_time(k_control_plane),
                                 m_next_request - view.now());
  if (left > 0s) {
    return plan.requeue_by(view.now() + std::min(left, m_options.interval));
  }
  return leading ? plan.merge(request(view, *current)) : plan.requeue_by(view.now() + 1s);
}

std::optional<Connection> CertRotationController::stored_in(const Observed<Object>& secret,
                                                            const kubeio::Subject& subject) const {
  if (!secret.is_present()) {
    return std::nullopt;
  }
  const auto stored = kubeio::parse_stored_kubeconfig(secret->secret_data(k_agent_kubeconfig));
  if (!stored || stored->connection.server != m_control_plane.server) {
    return std::nullopt;
  }
  const auto leaf = leaf_of(stored->connection.client_certificate);
  return leaf && leaf->subject == subject ? std::optional(stored->connection) : std::nullopt;
}

bool CertRotationController::switch_certificate(View& view, const std::string& certificate,
                                                const kubeio::Sensitive& key) {
  if (expiry_of(certificate) <= expiry_of(m_control_plane.client_certificate) ||
      !kubeio::matches_key(certificate, key)) {
    return false;
  }
  m_control_plane.client_certificate = certificate;
  m_control_plane.client_key = key;
  m_request.reset();
  m_next_request = view.now() + m_options.interval;
  view.connect(k_control_plane, m_control_plane);
  return true;
}

Plan CertRotationController::request(View& view, const kubeio::Certificate& current) {
  if (!m_request) {
    auto pair = kubeio::make_csr(current.subject);
    if (!pair) {
      return Plan::failing(pair.error()).requeue_by(view.now() + m_options.interval);
    }
    m_request = {m_options.cluster + "-" + kubeio::random_text(5), std::move(*pair)};
  }
  const ObjectRef ref{kinds::k_csr, "", m_request->name};
  const auto csr = view.get(k_control_plane, ref, ReadMode::watch);
  if (csr.is_unknown()) {
    return Plan::awaiting(csr.unknown());
  }
  if (csr.is_absent()) {
    const Duration life =
        std::max(current.not_after - current.not_before - k_backdating, 2 * k_backdating);
    const Json spec = csr_spec(m_request->pair.pem, life);
    return Plan::of(steps::create(
        k_control_plane, kinds::k_csr, {{"metadata", {{"name", ref.name}}}, {"spec", spec}},
        "the agent's certificate expires at " + kubeio::format_time(current.not_after)));
  }
  const std::string issued = kubeio::decode_base64(csr->text("status.certificate")).value_or("");
  const bool is_refused = find_condition(*csr, "Denied") || find_condition(*csr, "Failed");
  if (issued.empty() && !is_refused) {
    return Plan::waiting({.cluster = k_control_plane.cluster,
                          .object = describe(ref),
                          .cause = "it is not yet approved and signed",
                          .next = hints::approve_csr(ref.name)});
  }
  const kubeio::Sensitive key = m_request->pair.key;
  if (switch_certificate(view, issued, key)) {
    m_renewed = true;
    return {.requeue_at = view.now()};
  }
  m_request.reset();
  m_next_request = view.now() + m_options.interval;
  return {
      .notes = {{.cluster = k_control_plane.cluster,
                 .object = describe(ref),
                 .reason = "the request did not yield a certificate that is valid beyond " +
                           kubeio::format_time(current.not_after) + "; the agent will ask again",
                 .next = hints::kubectl(k_control_plane.cluster, {"describe", "csr", ref.name})}},
      .requeue_at = m_next_request};
}

}  // namespace core
