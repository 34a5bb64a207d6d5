#include "core/operations/rotate/certificate_rotation.hpp"

#include <algorithm>
#include <memory>

#include "core/api/kinds.hpp"
#include "core/controllers/manager/cert_rotation_controller.hpp"
#include "core/engine/plan/steps.hpp"
#include "core/membership/preflight.hpp"
#include "core/membership/tls_bootstrap.hpp"
#include "core/operations/attach/agent_install.hpp"
#include "core/operations/rotate/agent_restart.hpp"
#include "core/operations/rotate/connection.hpp"
#include "kubeio/base/text.hpp"
#include "kubeio/kubeconfig/kubeconfig.hpp"

namespace core {
namespace {

/// A label on the CSR that a rotation creates. Its value is the cluster's name.
constexpr const char* k_rotation_label = "musterctl.karmada.io/rotation";
constexpr Duration k_rotated_life = 24h * 365;

struct CertificateRotation : RotationSubject {
  Agent agent;
  Connection old;  ///< The agent's connection to the control plane, before the rotation.
  CertificateOrder order;
  Need request;

  [[nodiscard]] ObjectRef deployment() const { return agent.deployment.ref(kinds::k_deployment); }
  [[nodiscard]] ObjectRef secret() const {
    return {kinds::k_secret, agent.deployment.ns(), agent.kubeconfig_secret};
  }
  [[nodiscard]] ObjectRef lease() const { return agent_lease(agent); }
};

using SharedReissue = std::shared_ptr<const CertificateRotation>;

Error cannot_reissue(const std::string& name, const std::string& object, std::string cause) {
  return {
      .kind = ErrorKind::refused,
      .cluster = name,
      .object = object,
      .cause = std::move(cause),
      .next = "renew the certificate with the tool that deployed the agent, or run register again"};
}

/// Finds the member's agent for this control plane, and the connection in its kubeconfig. Returns
/// false unless there is exactly one.
bool find_agent_to_rotate(View& view, Plan& plan, CertificateRotation& rotation) {
  const auto deployments = view.list(rotation.site, {kinds::k_deployment}, Keep::once);
  if (deployments.is_unknown()) {
    plan.require(deployments.unknown());
    return false;
  }
  std::size_t found = 0;
  Error problem = cannot_reissue(rotation.name, "", "it runs no agent for this control plane");
  for (const Object& deployment : *deployments) {
    const auto agent = read_agent(deployment);
    if (!agent || agent->cluster != rotation.name ||
        serves_only_others(deployment, rotation.attachment)) {
      continue;
    }
    const ObjectRef ref{kinds::k_secret, deployment.ns(), agent->kubeconfig_secret};
    const auto secret = ref.name.empty() ? Absent() : view.get(rotation.site, ref, Keep::current);
    if (secret.is_unknown()) {
      plan.require(secret.unknown());
      continue;
    }
    const auto stored = kubeio::parse_stored_kubeconfig(
        secret.is_present() ? secret->secret_data(agent->kubeconfig_key) : "", agent->context);
    if (!stored) {
      problem = cannot_reissue(rotation.name, describe(deployment.ref(kinds::k_deployment)),
                               "it has no Secret with a kubeconfig that can be read");
    } else if (serves(deployment, rotation.attachment) ||
               stored->connection.server == rotation.hub.server ||
               share_an_authority(stored->connection, rotation.hub)) {
      rotation.agent = *agent;
      rotation.old = stored->connection;
      ++found;
    }
  }
  if (found > 1) {
    problem.cause = "it runs several agents with this cluster name for this control plane";
    problem.next = "remove all but one of those agents";
  }
  if (found != 1 && plan.is_settled()) {
    plan.failures.push_back(problem);
  }
  return found == 1 && plan.is_settled();
}

/// Creates the CSR, and returns the certificate once it is issued. If the user may approve CSRs,
/// this approves it directly, since the controller that would do so may be down.
std::optional<std::string> reissued(View& view, Plan& plan, const CertificateRotation& rotation) {
  const ObjectRef ref = rotation.request.ref();
  const auto seen = view.get(k_hub, ref, Keep::current);
  const auto may_approve = view.allowed(k_hub, {"update", ref, "approval"});
  if (seen.is_present() && kubeio::items_at(seen->json(), "status.conditions").empty() &&
      may_approve.is_present() && *may_approve) {
    Json body = seen->json();
    set_condition(body["status"], {"Approved", "True", "Rotation", "approved by musterctl rotate",
                                   view.server_time(k_hub)});
    plan.steps.push_back(steps::optional(
        steps::update(k_hub, ref.type, *seen, body,
                      "approves the request that this command created", "approval")));
  }
  return obtain_certificate(view, plan, rotation.request, rotation.attachment);
}

/// Verifies that the control plane accepts the new certificate and lets it read the member's
/// Cluster, as the agent must.
Plan prove_certificate(View& view, const CertificateRotation& rotation, const std::string& pem) {
  const Site site{k_hub.cluster, "new certificate"};
  const Connection& hub = rotation.hub;
  view.connect(site, {.server = hub.server,
                      .ca = hub.ca,
                      .insecure = hub.insecure,
                      .tls_server_name = hub.tls_server_name,
                      .proxy_url = hub.proxy_url,
                      .client_certificate = pem,
                      .client_key = rotation.order.request.key});
  const auto cluster = view.get(site, {kinds::k_cluster, "", rotation.name}, Keep::once);
  if (!cluster.is_unknown()) {
    return {};
  }
  Unknown unknown = cluster.unknown();
  if (!kubeio::is_denied(unknown.error)) {
    return Plan::awaiting(unknown);
  }
  unknown.error.cause = "the new certificate is refused, and is not stored: " + unknown.error.cause;
  unknown.error.next = "if the agent has lost its permissions, run register again";
  return Plan::failing(unknown.error);
}

Error changed_meanwhile(const CertificateRotation& rotation) {
  return {.cluster = rotation.name,
          .object = describe(rotation.secret()),
          .cause = "someone else changed it during the rotation",
          .next = "run the same command again"};
}

Plan store_reissued(View& view, const CertificateRotation& rotation, const Connection& renewed) {
  const auto secret = view.get(rotation.site, rotation.secret(), Keep::current);
  if (secret.is_unknown()) {
    return Plan::awaiting(secret.unknown());
  }
  const std::string& key = rotation.agent.kubeconfig_key;
  const std::string text = secret.is_present() ? secret->secret_data(key) : "";
  if (text.find(kubeio::encode_base64(renewed.client_key.reveal())) != std::string::npos) {
    return {};
  }
  const auto stored = kubeio::parse_stored_kubeconfig(text, rotation.agent.context);
  if (!stored) {
    return Plan::failing(changed_meanwhile(rotation));
  }
  return Plan::of(store_certificate(rotation.site, *secret, key, stored->connection, renewed));
}

Plan drop_rotation_requests(View& view, const std::string& name) {
  const auto requests = view.list(
      k_hub, {.type = kinds::k_csr, .label_selector = k_rotation_label + ("=" + name)}, Keep::once);
  if (requests.is_unknown()) {
    return Plan::awaiting(requests.unknown());
  }
  Plan plan;
  for (const Object& request : *requests) {
    plan.steps.push_back(
        steps::remove(k_hub, kinds::k_csr, request, "the request is no longer needed"));
  }
  return plan;
}

/// Fails if the Secret holds the old certificate again, or no readable kubeconfig. Something else
/// may have written to it, such as the old agent's own certificate rotation.
Plan check_still_stored(View& view, const CertificateRotation& rotation) {
  const auto secret = view.get(rotation.site, rotation.secret(), Keep::current);
  if (secret.is_unknown()) {
    return Plan::awaiting(secret.unknown());
  }
  const auto stored = kubeio::parse_stored_kubeconfig(
      secret.is_present() ? secret->secret_data(rotation.agent.kubeconfig_key) : "",
      rotation.agent.context);
  if (stored && stored->connection.client_certificate != rotation.old.client_certificate) {
    return {};
  }
  return Plan::failing(changed_meanwhile(rotation));
}

Stage dropping_requests(const SharedReissue& rotation) {
  return {.title = "Deleting the certificate request",
          .decide = [rotation](View& view) { return drop_rotation_requests(view, rotation->name); },
          .limit = rotation->patience};
}

Plan restart_for_reissue(View& view, const CertificateRotation& rotation, const std::string& pem,
                         RotationResult& result) {
  if (!kubeio::contains(result.renewed, "certificate")) {
    result.renewed.emplace_back("certificate");
  }
  if (const auto chain = kubeio::parse_certificates(pem)) {
    result.expires = chain->front().not_after;
  }
  Plan plan = restart_agent(view, rotation.site, rotation.deployment(), rotation.order.name);
  const auto old = kubeio::parse_certificates(rotation.old.client_certificate);
  if (old && old->front().not_after > view.server_time(k_hub)) {
    plan.notes.push_back(
        {Note::Kind::warning, rotation.name, "",
         "Kubernetes cannot revoke a certificate, so the old one stays valid until " +
             kubeio::format_time(old->front().not_after),
         "if its key has leaked, unregister the member, and register it under another name"});
  }
  return plan;
}

/// Stores the certificate, and appends the phases that restart the agent. The Lease's holder is
/// read up to the moment when the certificate is stored, since any holder until then may have
/// started with the old certificate.
Plan store_and_restart(View& view, const SharedReissue& rotation, const Connection& renewed,
                       RotationResult& result) {
  Plan plan = store_reissued(view, *rotation, renewed);
  const auto lease = view.get(k_hub, rotation->lease(), Keep::current);
  if (lease.is_unknown()) {
    return plan.await(lease.unknown());
  }
  const AgentRestart restart{rotation->site, rotation->agent, rotation->order.name,
                             lease.is_present() ? lease->text("spec.holderIdentity") : ""};
  plan.then = {
      {.title = "Restarting the agent",
       .decide = [rotation, pem = renewed.client_certificate, &result](
                     View& next) { return restart_for_reissue(next, *rotation, pem, result); },
       .limit = rotation->patience},
      dropping_requests(rotation)};
  if (rotation->wait > 0s) {
    plan.then.push_back({.title = "Waiting for the agent to use the new certificate",
                         .decide =
                             [=](View& next) {
                               return await_restarted_agent(next, restart)
                                   .merge(check_still_stored(next, *rotation));
                             },
                         .limit = rotation->wait});
  }
  return plan;
}

Plan reissue(View& view, const SharedReissue& rotation, RotationResult& result) {
  Plan plan;
  const auto pem = reissued(view, plan, *rotation);
  if (!pem) {
    return plan;
  }
  if (!rotation->skips_proof) {
    plan.merge(prove_certificate(view, *rotation, *pem));
  }
  Connection renewed = rotation->old;
  renewed.client_certificate = *pem;
  renewed.client_key = rotation->order.request.key;
  // If the control plane's CA has been replaced, the agent must trust the new one too.
  if (!renewed.ca.empty() && renewed.server == rotation->hub.server) {
    renewed.ca = merge_bundles(renewed.ca, rotation->hub.ca);
  }
  plan.then = {
      {.title = "Storing the new certificate on " + rotation->name,
       .decide = [rotation, renewed, &result](
                     View& next) { return store_and_restart(next, rotation, renewed, result); },
       .limit = rotation->patience}};
  return plan;
}

}  // namespace

Plan plan_certificate_rotation(View& view, const RotationSubject& subject, RotationResult& result) {
  Plan plan;
  CertificateRotation rotation{subject};
  if (!find_agent_to_rotate(view, plan, rotation)) {
    return plan;
  }
  const std::string user = k_agent_user_prefix + subject.name;
  const auto old = kubeio::parse_certificates(rotation.old.client_certificate);
  if (!old || old->front().subject.common_name != user) {
    return Plan::failing(cannot_reissue(subject.name, describe(rotation.secret()),
                                        "its kubeconfig has no certificate for " + user));
  }
  check_permissions(view, plan, subject.site,
                    {{"update", rotation.secret()},
                     {"patch", rotation.deployment()},
                     {"list", {kinds::k_pod, rotation.deployment().ns}}});
  check_permissions(
      view, plan, k_hub,
      {{"create", {kinds::k_csr}}, {"list", {kinds::k_csr}}, {"delete", {kinds::k_csr}}});
  const auto role = view.get(k_hub, agent_role(subject.name).ref(), Keep::once);
  const auto lease = view.get(k_hub, rotation.lease(), Keep::current);
  if (role.is_unknown() || lease.is_unknown()) {
    return plan.require(role.is_unknown() ? role.unknown() : lease.unknown());
  }
  const auto order =
      order_certificate(subject.name + "-", user, subject.certificate_life.value_or(k_rotated_life),
                        "the agent's new certificate");
  if (!order) {
    return Plan::failing(order.error());
  }
  rotation.order = *order;
  Json body = request_for(*order).body.json();
  body["metadata"]["labels"][k_rotation_label] = subject.name;
  rotation.request = {k_hub, kinds::k_csr, Object(std::move(body)), order->reason};
  if (role.is_present()) {
    // The agent's ClusterRole owns the CSR, so that an `unregister` by musterctl or karmadactl also
    // deletes a CSR that an interrupted rotation left.
    rotation.request = owned_by_role(rotation.request, *role);
  }
  const auto shared = std::make_shared<const CertificateRotation>(std::move(rotation));
  plan.then = {{.title = "Obtaining and verifying a new certificate",
                .decide = [shared, &result](View& next) { return reissue(next, shared, result); },
                .limit = subject.patience,
                .undo = [shared](const auto&) { return std::vector{dropping_requests(shared)}; }}};
  return plan;
}

}  // namespace core
