#include "core/operations/doctor/member_checks.hpp"

#include <fmt/core.h>

#include "core/api/kinds.hpp"
#include "core/helper/member_client.hpp"
#include "core/membership/tls_bootstrap.hpp"
#include "core/operations/doctor/checks.hpp"
#include "core/operations/doctor/expiry.hpp"

namespace core {
namespace {

std::optional<Connection> connection_from_secret(const Snapshot& snapshot, const Cluster& cluster,
                                                 const std::optional<ObjectRef>& ref) {
  const auto secret = ref ? snapshot.secret(*ref) : Absent();
  if (!secret.is_present()) {
    return std::nullopt;
  }
  const auto connection = stored_connection(cluster, *secret);
  return connection ? std::optional(*connection) : std::nullopt;
}

/// Tries a connection by reading the kube-system namespace, whose UID is the cluster's ID.
Observed<Object> probe_member(Inspection& inspection, const Endpoint& endpoint,
                              const Connection& connection) {
  inspection.view.connect(endpoint, connection);
  return inspection.view.get_within(endpoint, k_kube_system, inspection.options.member_timeout);
}

enum class Credentials { stored, given };

/// Makes `connection` the one that the inspection uses, if it works and leads to the right cluster.
/// Adds a finding if it does not.
void try_connection(Inspection& inspection, Credentials source, const Connection& connection) {
  const MemberToInspect& member = inspection.member;
  const bool is_stored = source == Credentials::stored;
  const Endpoint endpoint{member.name, is_stored ? "stored" : "given"};
  const auto system = probe_member(inspection, endpoint, connection);
  const std::string credentials_name =
      is_stored ? describe(*member.cluster->secret) : k_member_kubeconfig_flag;
  const std::string what = is_stored ? "the member" : "the member, by " + credentials_name;
  const auto add = [&](const Check& check, const std::string& evidence) {
    inspection.add(check, credentials_name, evidence,
                   is_stored ? hints::with_member("rotate", member.name)
                             : hints::with_other_kubeconfig("doctor", member.name));
  };
  if (system.is_pending()) {
    return;
  }
  if (!system.is_present()) {
    const Error error = system.is_absent() ? Error{.cause = "it has no kube-system namespace"}
                                           : system.unknown().error;
    if (is_stored && kubeio::is_denied(error)) {
      add(checks::k_refused_credentials, "the member refuses its token: " + error.cause);
    } else if (is_stored && error.reason == kubeio::k_untrusted) {
      add(checks::k_untrusted_server,
          "the member's certificate cannot be verified with the CA in this Secret: " + error.cause);
    } else {
      inspection.add_unknown(what, error);
    }
    return;
  }
  const Cluster* cluster = member.cluster;
  if (cluster != nullptr && !is_stored && cluster->has_custom_id(system->uid())) {
    const Error doubt = unverified_id_error(*cluster, system->uid());
    inspection.findings.push_back(unknown_finding(member.name, what, doubt, doubt.next));
    return;
  }
  if (cluster != nullptr && cluster->is_other_than(system->uid())) {
    add(checks::k_wrong_cluster_id,
        fmt::format("it connects to another cluster, whose ID is {}; the Cluster's spec.id is {}",
                    system->uid(), cluster->id));
    return;
  }
  inspection.endpoint = endpoint;
  inspection.connection = connection;
  inspection.member_id = system->uid();
}

/// Tries the impersonator's token. That ServiceAccount is not allowed to read anything, so a 403 is
/// normal, and only a 401 shows that the token is bad.
void try_impersonator(Inspection& inspection) {
  const MemberToInspect& member = inspection.member;
  const auto answer = probe_member(inspection, {member.name, "impersonator"}, *member.impersonator);
  if (answer.has_failed() && answer.unknown().error.status == 401) {
    inspection.add(checks::k_refused_credentials, describe(*member.cluster->impersonator_secret),
                   "the member refuses its token, so the cluster proxy fails",
                   hints::with_member("rotate", member.name));
  }
}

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
  const auto check = [&](const std::optional<Validity>& validity, const char* credential) {
    check_expiry(validity, inspection.snapshot.now,
                 {{}, agent.cluster, describe(ref), credential, rotate}, inspection.findings);
  };
  check(leaf_validity(credentials->client_certificate), "the agent's certificate");
  check(token_validity(credentials->token.reveal()), "the agent's token");
  check(bundle_validity(credentials->ca), "the control plane's CA");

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
    try_agent_credentials(inspection, agent);
  }
}

}  // namespace

void Inspection::add(const Check& check, std::string object, std::string evidence, Hint remedy) {
  findings.push_back(
      {check, member.name, std::move(object), std::move(evidence), std::move(remedy)});
}

void Inspection::add_unknown(const std::string& what, const Error& error) {
  findings.push_back(
      unknown_finding(member.name, what, error, hints::with_member("doctor", member.name)));
}

std::optional<Objects> Inspection::list(const Query& query, const std::string& what) {
  const auto objects = view.list(endpoint, query, ReadMode::once);
  if (objects.has_failed()) {
    add_unknown(what, objects.unknown().error);
  }
  return objects.is_present() ? std::optional(*objects) : std::nullopt;
}

std::optional<std::vector<Agent>> Inspection::agents() {
  const auto deployments = list({kinds::k_deployment}, "agents on the member");
  return deployments ? std::optional(read_agents(*deployments)) : std::nullopt;
}

bool Inspection::is_ours(const Agent& agent) {
  const Attachment attachment{snapshot.control_plane_id, agent.cluster};
  if (serves(agent.deployment, attachment) || serves_only_others(agent.deployment, attachment)) {
    return serves(agent.deployment, attachment);
  }
  const auto credentials =
      agent.connection_in(view.get(endpoint, agent.secret_ref(), ReadMode::once));
  return credentials && trust_same_ca(options.control_plane, *credentials);
}

std::optional<MemberToInspect> prepare_inspection(const Snapshot& snapshot,
                                                  const DoctorOptions& options,
                                                  const std::string& name, Findings& findings) {
  MemberToInspect member{.name = name,
                         .cluster = snapshot.cluster(name),
                         .given = name == snapshot.given_member ? options.member : std::nullopt};
  const Cluster* cluster = member.cluster;
  // A detach deletes the credentials before the Cluster is gone, so a terminating Cluster may have
  // none.
  const bool is_pushed =
      cluster != nullptr && cluster->mode == SyncMode::push && !cluster->object.is_terminating();
  if (is_pushed) {
    member.stored = connection_from_secret(snapshot, *cluster, cluster->secret);
    member.impersonator = connection_from_secret(snapshot, *cluster, cluster->impersonator_secret);
  }
  if (member.stored && member.impersonator) {
    member.impersonator->ca = member.stored->ca;
  }
  if (member.stored || member.given) {
    return member;
  }
  const Hint remedy = hints::with_member("doctor", name);
  if (is_pushed) {
    findings.push_back(unknown_finding(
        name, "the member",
        {.cause = "the credentials that the control plane stores for it are missing or unreadable"},
        remedy));
  } else if (cluster != nullptr) {
    findings.push_back({checks::k_not_inspected, name, "the member",
                        "without the member's kubeconfig, its objects and its agent's certificate "
                        "cannot be checked",
                        remedy});
  }
  return std::nullopt;
}

Findings inspect_member(View& view, const Snapshot& snapshot, const DoctorOptions& options,
                        const MemberToInspect& member) {
  Inspection inspection{view, snapshot, options, member};
  if (member.stored) {
    try_connection(inspection, Credentials::stored, *member.stored);
  }
  if (member.impersonator && !inspection.member_id.empty()) {
    try_impersonator(inspection);
  }
  if (member.given) {
    inspection.member_id.clear();
    try_connection(inspection, Credentials::given, *member.given);
  }
  if (inspection.member_id.empty()) {
    return std::move(inspection.findings);
  }
  if (member.cluster != nullptr && member.cluster->mode == SyncMode::pull &&
      !member.cluster->object.is_terminating()) {
    inspect_own_agents(inspection);
  }
  const auto attached = inspect_attachments(inspection);
  const auto orphans =
      attached ? inspect_objects(inspection, *attached) : std::vector<OrphanObject>();
  const bool has_orphans = !orphans.empty() || snapshot.orphan_works.contains(member.name);
  if (has_orphans && !view.has_pending_reads()) {
    view.connect(k_control_plane, options.control_plane);
    report_orphans(view, snapshot, member.name, inspection.endpoint, orphans, inspection.findings);
  }
  return std::move(inspection.findings);
}

}  // namespace core
