#include <fmt/core.h>

#include "core/api/kinds.hpp"
#include "core/helper/member_client.hpp"
#include "core/membership/tls_bootstrap.hpp"
#include "core/operations/doctor/checks.hpp"
#include "core/operations/doctor/member_checks.hpp"

namespace core {
namespace {

/// Checks that the agent's credentials have not expired, and that the control plane accepts them.
/// They are tried at the user's address for the control plane, since only the member may be able to
/// reach the address that the agent uses.
void try_agent_credentials(Inspection& inspection, const Agent& agent) {
  const ObjectRef ref = agent.secret_ref();
  const auto secret = inspection.view.get(inspection.endpoint, ref, ReadMode::once);
  const auto credentials = agent.connection_in(secret);
  const Hint rotate = hints::with_member("rotate", agent.cluster);
  if (!credentials) {
    if (agent.kubeconfig_secret.empty() || secret.is_present()) {
      inspection.add(
          checks::k_not_inspected, "its agent's credentials",
          "they cannot be checked, since they are not a self-contained kubeconfig in a Secret",
          hints::kubectl(agent.cluster, "describe", agent.deployment.ref(kinds::k_deployment)));
    } else if (secret.is_absent()) {
      inspection.add(checks::k_missing_credentials, describe(ref),
                     "the agent mounts it, and it does not exist", rotate);
    } else if (secret.has_failed()) {
      inspection.findings.push_back(unknown_finding(agent.cluster, describe(ref),
                                                    secret.unknown().error,
                                                    hints::kubectl(agent.cluster, "get", ref)));
    }
    return;
  }
  for (const MemberCredential& held : credentials_in_agent_kubeconfig(ref, *credentials)) {
    record_expiry(held.validity, {agent.cluster, describe(ref), held.type}, inspection.expiries);
    check_expiry(held.validity, inspection.snapshot.now,
                 {{}, agent.cluster, describe(ref), held.description, rotate}, inspection.findings);
  }

  const Connection& control_plane = inspection.options.control_plane;
  const Endpoint endpoint{k_control_plane.cluster, "agent " + describe(ref)};
  // Presenting a client certificate reveals no secret, but a token does. The token is therefore
  // sent only to a server whose CA the agent trusts.
  const bool is_trusted = trust_same_ca(control_plane, *credentials);
  if (!is_trusted && credentials->client_certificate.empty()) {
    return;
  }
  Connection connection = without_credentials(control_plane);
  connection.client_certificate = credentials->client_certificate;
  connection.client_key = credentials->client_key;
  connection.token = is_trusted ? credentials->token : kubeio::Sensitive();
  inspection.view.connect(endpoint, connection);
  const auto answer = inspection.view.get_within(endpoint, {kinds::k_cluster, "", agent.cluster},
                                                 inspection.options.member_timeout);
  if (!answer.has_failed()) {
    return;
  }
  const Error& error = answer.unknown().error;
  if (kubeio::is_denied(error)) {
    // After a 403 the agent lacks permissions, which a new certificate would not restore.
    inspection.add(
        checks::k_refused_credentials, describe(ref),
        "the control plane refuses the agent's credentials: " + error.cause,
        error.status == 403 ? "register the member again: " + hints::create_token() : rotate);
  } else {
    inspection.add_unknown("its agent's credentials", error);
  }
}

/// Reports a rollout that has stopped making progress. The old Pod often keeps the member Ready
/// meanwhile, so nothing on the control plane shows that the new Pod cannot start.
void check_agent_rollout(Inspection& inspection, const Agent& agent) {
  const Json& deployment = agent.deployment.json();
  const auto count = [&](const char* field) { return integer_at(at(deployment, "status"), field); };
  const std::int64_t wanted = integer_at(deployment, "spec.replicas", 1);
  const std::int64_t updated = count("updatedReplicas");
  if (updated >= wanted && count("replicas") <= updated && count("availableReplicas") >= updated) {
    return;
  }
  for (const Json* condition : items_at(deployment, "status.conditions")) {
    const std::string reason = text_at(*condition, "reason");
    const auto progressed = kubeio::parse_time(text_at(*condition, "lastUpdateTime"));
    if (text_at(*condition, "type") != "Progressing" || reason == "NewReplicaSetAvailable" ||
        !progressed) {
      continue;
    }
    const bool has_timed_out = reason == "ProgressDeadlineExceeded";
    const Duration idle = inspection.view.server_time(inspection.endpoint) - *progressed;
    if (!has_timed_out && idle < inspection.options.stuck_after) {
      continue;
    }
    const ObjectRef ref = agent.deployment.ref(kinds::k_deployment);
    const char* action = kubeio::flag_at(deployment, "spec.paused") ? "rollout resume"
                         : count("replicas") > updated              ? "rollout undo"
                                                                    : "describe";
    inspection.add(
        checks::k_stuck_rollout, describe(ref),
        fmt::format("its rollout has {}; replicas: {} wanted, {} updated, {} unavailable",
                    has_timed_out ? "exceeded its progress deadline"
                                  : "made no progress for " + time_span(idle),
                    wanted, updated, count("unavailableReplicas")),
        hints::kubectl(agent.cluster, action, ref));
  }
}

}  // namespace

void inspect_own_agents(Inspection& inspection) {
  const std::string& name = inspection.member.name;
  const auto agents = inspection.agents();
  if (!agents) {
    return;
  }
  std::vector<Agent> own = *agents;
  std::erase_if(own, [&](const Agent& agent) { return agent.cluster != name; });
  if (own.size() > 1) {
    std::erase_if(own, [&](const Agent& agent) { return !inspection.is_ours(agent); });
  }
  if (own.empty()) {
    inspection.add(
        checks::k_not_inspected, "its agent",
        "no Deployment on the member runs an agent, so the agent's credentials cannot be checked",
        "if the agent does not run elsewhere, register the member again: " + hints::create_token());
  }
  for (const Agent& agent : own) {
    const ObjectRef ref = agent.deployment.ref(kinds::k_deployment);
    if (integer_at(agent.deployment.json(), "spec.replicas", 1) == 0) {
      inspection.add(checks::k_stopped_agent, describe(ref), "it is scaled to 0",
                     hints::kubectl(name, "scale", ref, {"--replicas", "1"}));
    }
    check_agent_leases(inspection.snapshot, *inspection.member.cluster, ref, inspection.findings);
    check_agent_rollout(inspection, agent);
    try_agent_credentials(inspection, agent);
  }
}

void inspect_agent_without_kubeconfig(Inspection& inspection) {
  const MemberToInspect& member = inspection.member;
  for (const auto& [name, connection] : member.agent_routes) {
    const Endpoint endpoint{member.name, name};
    inspection.view.connect(endpoint, connection);
    const auto system =
        inspection.view.get_within(endpoint, k_kube_system, inspection.options.member_timeout);
    if (system.is_pending()) {
      return;
    }
    if (system.is_present() && !member.cluster->is_other_than(system->uid())) {
      inspection.endpoint = endpoint;
      inspect_own_agents(inspection);
      inspection.add(checks::k_not_inspected, "the member",
                     "without the member's kubeconfig, only its agent is checked",
                     hints::with_member("doctor", member.name));
      return;
    }
  }
  inspection.findings.push_back(uninspected_member_finding(member.name));
}

}  // namespace core
