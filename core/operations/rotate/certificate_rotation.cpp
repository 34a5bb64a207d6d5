#include "core/operations/rotate/certificate_rotation.hpp"

#include "core/api/kinds.hpp"
#include "core/controllers/manager/cert_rotation_controller.hpp"
#include "core/engine/plan/steps.hpp"
#include "core/helper/member_client.hpp"
#include "core/membership/credential_expiry.hpp"
#include "core/membership/gitops.hpp"
#include "core/membership/preflight.hpp"
#include "core/membership/tls_bootstrap.hpp"
#include "core/operations/attach/agent_install.hpp"
#include "core/operations/rotate/agent_restart.hpp"
#include "core/operations/rotate/connection.hpp"
#include "kubeio/base/text.hpp"

namespace core {
namespace {

/// A label on the CSR that a rotation creates. Its value is the cluster's name.
constexpr const char* k_rotation_label = "musterctl.karmada.io/rotation";
constexpr Duration k_default_certificate_lifetime = 24h * 365;

struct CertificateRotation : RotationSubject {
  Agent agent;
  Connection old;  ///< The agent's connection to the control plane, before the rotation.
  CsrRequest csr;
  DesiredObject request;

  [[nodiscard]] ObjectRef deployment() const { return agent.deployment.ref(kinds::k_deployment); }
};

Error cannot_rotate_certificate(const std::string& name, const std::string& object,
                                std::string cause) {
  return {
      .kind = ErrorKind::refused,
      .cluster = name,
      .object = object,
      .cause = std::move(cause),
      .next = "renew the certificate with the tool that deployed the agent, or run register again"};
}

/// Finds the member's agent for this control plane, and the connection in its kubeconfig. The plan
/// is settled only if there is exactly one.
Plan find_agent_to_rotate(View& view, CertificateRotation& rotation) {
  const auto deployments = view.list(rotation.endpoint, {kinds::k_deployment}, ReadMode::once);
  if (deployments.is_unknown()) {
    return Plan().require(deployments.unknown());
  }
  Plan plan;
  std::size_t found = 0;
  Error problem =
      cannot_rotate_certificate(rotation.name, "", "it runs no agent for this control plane");
  for (const Agent& agent : read_agents(*deployments)) {
    const Object& deployment = agent.deployment;
    if (agent.cluster != rotation.name || serves_only_others(deployment, rotation.attachment)) {
      continue;
    }
    const ObjectRef ref = agent.secret_ref();
    const auto secret =
        ref.name.empty() ? Absent() : view.get(rotation.endpoint, ref, ReadMode::watch);
    if (secret.is_unknown()) {
      plan.require(secret.unknown());
      continue;
    }
    const auto stored = agent.connection_in(secret);
    if (!stored) {
      problem =
          cannot_rotate_certificate(rotation.name, describe(deployment.ref(kinds::k_deployment)),
                                    "it has no Secret with a kubeconfig that can be read");
    } else if (is_agent_of(agent, *stored, rotation.attachment, rotation.control_plane)) {
      rotation.agent = agent;
      rotation.old = *stored;
      ++found;
    }
  }
  if (found > 1) {
    problem.cause = "it runs several agents with this cluster name for this control plane";
    problem.next = "remove all but one of those agents";
  }
  return found != 1 && plan.is_settled() ? Plan::failing(problem) : plan;
}

/// Verifies that the control plane accepts the new certificate and lets it read the member's
/// Cluster, as the agent must.
Plan verify_new_certificate(View& view, const CertificateRotation& rotation,
                            const std::string& pem) {
  const Endpoint endpoint{k_control_plane.cluster, "new certificate of " + rotation.name};
  view.connect(endpoint,
               rotation.csr.with_certificate(without_credentials(rotation.control_plane), pem));
  const auto cluster = view.get(endpoint, {kinds::k_cluster, "", rotation.name}, ReadMode::once);
  if (!cluster.is_unknown()) {
    return {};
  }
  Error error = cluster.unknown().error;
  if (!kubeio::is_denied(error)) {
    return Plan::awaiting(cluster.unknown());
  }
  error.cause = "the new certificate is refused, and is not stored: " + error.cause;
  error.next = "if the agent has lost its permissions, run register again";
  return Plan::failing(error);
}

Error changed_meanwhile(const CertificateRotation& rotation) {
  return {.cluster = rotation.name,
          .object = describe(rotation.agent.secret_ref()),
          .cause = "someone else changed it during the rotation",
          .next = "run the same command again"};
}

Plan store_new_certificate(View& view, const CertificateRotation& rotation,
                           const Connection& renewed) {
  const auto secret = view.get(rotation.endpoint, rotation.agent.secret_ref(), ReadMode::watch);
  if (secret.is_unknown()) {
    return Plan::awaiting(secret.unknown());
  }
  const std::string& key = rotation.agent.kubeconfig_key;
  const std::string text = secret.is_present() ? secret->secret_data(key) : "";
  if (text.find(kubeio::encode_base64(renewed.client_key.reveal())) != std::string::npos) {
    return {};
  }
  const auto stored = rotation.agent.connection_in(secret);
  if (!stored) {
    return Plan::failing(changed_meanwhile(rotation));
  }
  return Plan::of(store_certificate(rotation.endpoint, *secret, key, *stored, renewed));
}

Plan delete_rotation_csrs(View& view, const std::string& name) {
  const auto requests = view.list(k_control_plane, rotation_csrs_query(name), ReadMode::once);
  if (requests.is_unknown()) {
    return Plan::awaiting(requests.unknown());
  }
  Plan plan;
  for (const Object& request : *requests) {
    plan.steps.push_back(
        steps::remove(k_control_plane, kinds::k_csr, request, "the request is no longer needed"));
  }
  return plan;
}

/// Fails if the Secret holds the old certificate again, or no readable kubeconfig. Something else
/// may have written to it, such as the old agent's own certificate rotation.
Plan check_still_stored(View& view, const CertificateRotation& rotation) {
  const auto secret = view.get(rotation.endpoint, rotation.agent.secret_ref(), ReadMode::watch);
  if (secret.is_unknown()) {
    return Plan::awaiting(secret.unknown());
  }
  const auto stored = rotation.agent.connection_in(secret);
  if (stored && stored->client_certificate != rotation.old.client_certificate) {
    return {};
  }
  return Plan::failing(changed_meanwhile(rotation));
}

Phase delete_csrs_phase(const CertificateRotation& rotation) {
  return rotation.phase("Deleting the certificate request",
                        [=](View& view) { return delete_rotation_csrs(view, rotation.name); });
}

Plan restart_with_new_certificate(View& view, const CertificateRotation& rotation,
                                  const std::string& pem, RotationResult& result) {
  if (!kubeio::contains(result.renewed, "certificate")) {
    result.renewed.emplace_back("certificate");
  }
  if (const auto chain = kubeio::parse_certificates(pem)) {
    result.expires = chain->front().not_after;
  }
  Plan plan = restart_agent(view, rotation.endpoint, rotation.deployment(), rotation.csr.name);
  const auto old = kubeio::parse_certificates(rotation.old.client_certificate);
  if (old && old->front().not_after > view.server_time(k_control_plane)) {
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
Plan store_and_restart(View& view, const CertificateRotation& rotation, const Connection& renewed,
                       RotationResult& result) {
  Plan plan = store_new_certificate(view, rotation, renewed);
  const auto lease = view.get(k_control_plane, agent_lease(rotation.agent), ReadMode::watch);
  if (lease.is_unknown()) {
    return plan.await(lease.unknown());
  }
  const AgentRestart restart{rotation.endpoint, rotation.agent, rotation.csr.name,
                             lease.is_present() ? lease->text("spec.holderIdentity") : ""};
  const auto start_restart = [=, &result](View& next) {
    return restart_with_new_certificate(next, rotation, renewed.client_certificate, result);
  };
  const auto await_restart = [=](View& next) {
    return await_restarted_agent(next, restart).merge(check_still_stored(next, rotation));
  };
  plan.next_phases = {rotation.phase("Restarting the agent", start_restart),
                      delete_csrs_phase(rotation)};
  if (rotation.wait > 0s) {
    plan.next_phases.push_back({.title = "Waiting for the agent to use the new certificate",
                                .reconcile = await_restart,
                                .limit = rotation.wait});
  }
  return plan;
}

Plan obtain_and_verify_certificate(View& view, const CertificateRotation& rotation,
                                   RotationResult& result) {
  Plan plan;
  const auto pem = obtain_approved_certificate(view, plan, rotation.request, rotation.attachment);
  if (!pem) {
    return plan;
  }
  if (!rotation.dry_run) {
    plan.merge(verify_new_certificate(view, rotation, *pem));
  }
  Connection renewed = rotation.csr.with_certificate(rotation.old, *pem);
  // If the control plane's CA has been replaced, the agent must trust the new one too.
  if (!renewed.ca.empty() && renewed.server == rotation.control_plane.server) {
    renewed.ca = merge_bundles(renewed.ca, rotation.control_plane.ca);
  }
  const auto store = [=, &result](View& next) {
    return store_and_restart(next, rotation, renewed, result);
  };
  plan.next_phases = {rotation.phase("Storing the new certificate on " + rotation.name, store)};
  return plan;
}

}  // namespace

Query rotation_csrs_query(const std::string& name) {
  return {.type = kinds::k_csr, .label_selector = k_rotation_label + ("=" + name)};
}

Plan plan_certificate_rotation(View& view, const RotationSubject& subject, RotationResult& result) {
  CertificateRotation rotation{subject};
  Plan plan = find_agent_to_rotate(view, rotation);
  if (!plan.is_settled()) {
    return plan;
  }
  const std::string user = k_agent_user_prefix + subject.name;
  const auto old = kubeio::parse_certificates(rotation.old.client_certificate);
  if (!old || old->front().subject.common_name != user) {
    return Plan::failing(
        cannot_rotate_certificate(subject.name, describe(rotation.agent.secret_ref()),
                                  "its kubeconfig has no certificate for " + user));
  }
  if (const std::string owner = gitops_owner(rotation.agent.deployment); !owner.empty()) {
    plan.notes.push_back(
        {Note::Kind::warning, subject.name, describe(rotation.agent.secret_ref()),
         owner + " applies the agent from git, and may put the old certificate back",
         "make sure that git does not overwrite the Secret's data"});
  }
  check_permissions(view, plan, subject.endpoint,
                    {{"update", rotation.agent.secret_ref()},
                     {"patch", rotation.deployment()},
                     {"list", {kinds::k_pod, rotation.deployment().ns}}});
  check_permissions(
      view, plan, k_control_plane,
      {{"create", {kinds::k_csr}}, {"list", {kinds::k_csr}}, {"delete", {kinds::k_csr}}});
  const auto role = view.get(k_control_plane, agent_role(subject.name).ref(), ReadMode::once);
  const auto lease = view.get(k_control_plane, agent_lease(rotation.agent), ReadMode::watch);
  if (const Unknown* unknown = first_unknown(role, lease)) {
    return plan.require(*unknown);
  }
  const auto csr = make_csr_request(
      subject.name + "-", user, subject.certificate_life.value_or(k_default_certificate_lifetime),
      "the agent's new certificate");
  if (!csr) {
    return Plan::failing(csr.error());
  }
  rotation.csr = *csr;
  Json body = desired_csr(*csr).body.json();
  body["metadata"]["labels"][k_rotation_label] = subject.name;
  rotation.request = {k_control_plane, kinds::k_csr, Object(std::move(body)), csr->reason};
  if (role.is_present()) {
    // The agent's ClusterRole owns the CSR, so that an `unregister` by musterctl or karmadactl also
    // deletes a CSR that an interrupted rotation left.
    rotation.request = owned_by_role(rotation.request, *role);
  }
  const auto obtain = [=, &result](View& next) {
    return obtain_and_verify_certificate(next, rotation, result);
  };
  plan.next_phases = {rotation.phase("Obtaining and verifying a new certificate", obtain)};
  plan.next_phases.back().undo = [=](const auto&) {
    return std::vector{delete_csrs_phase(rotation)};
  };
  return plan;
}

}  // namespace core
