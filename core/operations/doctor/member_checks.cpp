#include "core/operations/doctor/member_checks.hpp"

#include <fmt/core.h>

#include "core/api/kinds.hpp"
#include "core/helper/cluster_proxy.hpp"
#include "core/helper/member_client.hpp"
#include "core/membership/tls_bootstrap.hpp"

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

/// The connections that may reach a pull member. An agent normally stores its member's address and
/// credentials on the control plane, although nothing says that the address can be reached.
std::vector<MemberRoute> routes_to_pull_member(const Snapshot& snapshot,
                                               const DoctorOptions& options,
                                               const Cluster& cluster) {
  std::vector<MemberRoute> routes;
  if (const auto stored = connection_from_secret(snapshot, cluster, cluster.secret)) {
    routes.push_back({"stored", *stored});
  }
  if (cluster.impersonator_secret && !cluster.api_endpoint.empty()) {
    routes.push_back({"cluster proxy", through_cluster_proxy(options.control_plane, cluster.name)});
  }
  return routes;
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

Finding uninspected_member_finding(const std::string& name) {
  return {
      checks::k_not_inspected, name, "the member",
      "without the member's kubeconfig, its objects and its agent's certificate cannot be checked",
      hints::with_member("doctor", name)};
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
  if (cluster != nullptr && cluster->mode == SyncMode::pull && !member.given &&
      !cluster->object.is_terminating()) {
    member.agent_routes = routes_to_pull_member(snapshot, options, *cluster);
  }
  if (member.stored || member.given || !member.agent_routes.empty()) {
    return member;
  }
  if (is_pushed) {
    findings.push_back(unknown_finding(
        name, "the member",
        {.cause = "the credentials that the control plane stores for it are missing or unreadable"},
        hints::with_member("doctor", name)));
  } else if (cluster != nullptr) {
    findings.push_back(uninspected_member_finding(name));
  }
  return std::nullopt;
}

MemberReport inspect_member(View& view, const Snapshot& snapshot, const DoctorOptions& options,
                            const MemberToInspect& member) {
  Inspection inspection{view, snapshot, options, member};
  if (!member.agent_routes.empty()) {
    inspect_agent_without_kubeconfig(inspection);
  }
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
    return {std::move(inspection.findings), std::move(inspection.expiries)};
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
  return {std::move(inspection.findings), std::move(inspection.expiries)};
}

}  // namespace core
