#include "core/operations/doctor/member_checks.hpp"

#include <fmt/core.h>

#include "core/api/kinds.hpp"
#include "core/engine/cache/view.hpp"
#include "core/helper/member_client.hpp"
#include "core/membership/tls_bootstrap.hpp"
#include "core/operations/doctor/checks.hpp"
#include "core/operations/doctor/expiry.hpp"
#include "kubeio/base/text.hpp"
#include "kubeio/kubeconfig/kubeconfig.hpp"

namespace core {
namespace {

std::optional<Connection> stored_way(const Census& census, const Cluster& cluster,
                                     const std::optional<ObjectRef>& ref) {
  const auto secret = ref ? census.secret(*ref) : Absent();
  if (!secret.is_present()) {
    return std::nullopt;
  }
  const auto connection = stored_connection(cluster, *secret);
  return connection ? std::optional(*connection) : std::nullopt;
}

/// Tries a connection by reading the kube-system namespace, whose UID is the cluster's ID.
Observed<Object> knock(Inspection& inspection, const Site& site, const Connection& connection) {
  inspection.view.connect(site, connection);
  return inspection.view.get_within(site, {kinds::k_namespace, "", "kube-system"},
                                    inspection.options.member_patience);
}

/// Returns a finding about credentials, whose remedy is `rotate`.
Finding credential_finding(const Inspection& inspection, const Symptom& symptom, std::string object,
                           std::string evidence) {
  const std::string& name = inspection.visit.name;
  return {symptom, name, std::move(object), std::move(evidence),
          hints::with_member("rotate", name)};
}

/// Makes `connection` the one that the inspection uses, if it works and leads to the right cluster.
/// Adds a finding if it does not.
void try_way(Inspection& inspection, const char* identity, const Connection& connection) {
  const Visit& visit = inspection.visit;
  const Site site{visit.name, identity};
  const bool is_stored = site.identity == "stored";
  const auto system = knock(inspection, site, connection);
  const std::string way = is_stored ? describe(*visit.cluster->secret) : k_given_way;
  const auto add = [&](const Symptom& symptom, const std::string& evidence) {
    inspection.findings.push_back({symptom, visit.name, way, evidence,
                                   is_stored ? hints::with_member("rotate", visit.name)
                                             : hints::with_other_kubeconfig("doctor", visit.name)});
  };
  if (system.is_pending()) {
    return;
  }
  if (!system.is_present()) {
    const Error error = system.is_absent() ? Error{.cause = "it has no kube-system namespace"}
                                           : system.unknown().error;
    if (is_stored && kubeio::is_denied(error)) {
      add(symptoms::k_refused_credentials, "the member refuses its token: " + error.cause);
    } else if (is_stored && error.reason == kubeio::k_untrusted) {
      add(symptoms::k_untrusted_server,
          "the member's certificate cannot be verified with the CA in this Secret: " + error.cause);
    } else {
      inspection.findings.push_back(
          unknown_finding(visit.name, is_stored ? "the member" : "the member, by " + way, error,
                          hints::with_member("doctor", visit.name)));
    }
    return;
  }
  const std::string expected = visit.cluster != nullptr ? visit.cluster->id : "";
  const bool is_declared =
      visit.cluster != nullptr && visit.cluster->has_declared_id(system->uid());
  if (is_declared && !is_stored) {
    const Error doubt = unproven_id(*visit.cluster, system->uid());
    inspection.findings.push_back(
        unknown_finding(visit.name, "the member, by " + way, doubt, doubt.next));
    return;
  }
  if (!is_declared && !expected.empty() && system->uid() != expected) {
    add(symptoms::k_other_server,
        fmt::format("it connects to another cluster, whose ID is {}; the Cluster's spec.id is {}",
                    system->uid(), expected));
    return;
  }
  inspection.site = site;
  inspection.connection = connection;
  inspection.member_id = system->uid();
}

/// Tries the impersonator's token. That ServiceAccount is not allowed to read anything, so a 403 is
/// normal, and only a 401 shows that the token is bad.
void try_impersonator(Inspection& inspection) {
  const Visit& visit = inspection.visit;
  const auto answer = knock(inspection, {visit.name, "impersonator"}, *visit.impersonator);
  if (answer.has_failed() && answer.unknown().error.status == 401) {
    inspection.findings.push_back(credential_finding(
        inspection, symptoms::k_refused_credentials, describe(*visit.cluster->impersonator_secret),
        "the member refuses its token, so the cluster proxy fails"));
  }
}

/// Checks that the agent's credentials have not expired, and that the control plane accepts them.
/// They are tried at the user's address for the control plane, since only the member may be able to
/// reach the address that the agent uses.
void try_agent_credentials(Inspection& inspection, const Agent& agent) {
  const auto credentials = inspection.credentials_of(agent);
  const ObjectRef ref{kinds::k_secret, agent.deployment.ns(), agent.kubeconfig_secret};
  const auto about = [&](const Symptom& symptom, std::string evidence) {
    return credential_finding(inspection, symptom, describe(ref), std::move(evidence));
  };
  if (!credentials) {
    const auto secret = inspection.view.get(inspection.site, ref, Keep::once);
    if (agent.kubeconfig_secret.empty() || secret.is_present()) {
      inspection.findings.push_back(
          {symptoms::k_not_inspected, agent.cluster, "its agent's credentials",
           "they cannot be checked, since they are not a self-contained kubeconfig in a Secret",
           hints::kubectl(agent.cluster, "describe", agent.deployment.ref(kinds::k_deployment))});
    } else if (secret.is_absent()) {
      inspection.findings.push_back(
          about(symptoms::k_missing_credentials, "the agent mounts it, and it does not exist"));
    } else if (secret.has_failed()) {
      inspection.findings.push_back(unknown_finding(agent.cluster, describe(ref),
                                                    secret.unknown().error,
                                                    hints::kubectl(agent.cluster, "get", ref)));
    }
    return;
  }
  const Time now = inspection.census.now;
  check_expiry(leaf_validity(credentials->client_certificate), now,
               about({}, "the agent's certificate"), inspection.findings);
  check_expiry(token_validity(credentials->token.reveal()), now, about({}, "the agent's token"),
               inspection.findings);
  check_expiry(bundle_validity(credentials->ca), now, about({}, "the control plane's CA"),
               inspection.findings);

  const Connection& hub = inspection.options.hub;
  const Site site{k_hub.cluster, "agent " + describe(ref)};
  // Presenting a client certificate reveals no secret, but a token does. The token is therefore
  // sent only to a server whose CA the agent trusts.
  const bool is_trusted = share_an_authority(hub, *credentials);
  if (!is_trusted && credentials->client_certificate.empty()) {
    return;
  }
  inspection.view.connect(site, {.server = hub.server,
                                 .ca = hub.ca,
                                 .insecure = hub.insecure,
                                 .tls_server_name = hub.tls_server_name,
                                 .proxy_url = hub.proxy_url,
                                 .client_certificate = credentials->client_certificate,
                                 .client_key = credentials->client_key,
                                 .token = is_trusted ? credentials->token : kubeio::Sensitive()});
  const auto answer = inspection.view.get_within(site, {kinds::k_cluster, "", agent.cluster},
                                                 inspection.options.member_patience);
  if (answer.has_failed() && kubeio::is_denied(answer.unknown().error)) {
    inspection.findings.push_back(about(
        symptoms::k_refused_credentials,
        "the control plane refuses the agent's credentials: " + answer.unknown().error.cause));
    // The agent lacks permissions, which a new certificate from `rotate` would not restore.
    if (answer.unknown().error.status == 403) {
      inspection.findings.back().mend =
          "register the member again: " +
          hints::musterctl({"token", "create", "--print-register-command"});
    }
  } else if (answer.has_failed()) {
    inspection.findings.push_back(unknown_finding(agent.cluster, "its agent's credentials",
                                                  answer.unknown().error,
                                                  hints::with_member("doctor", agent.cluster)));
  }
}

void inspect_own_agents(Inspection& inspection) {
  const std::string& name = inspection.visit.name;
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
    inspection.findings.push_back(
        {symptoms::k_not_inspected, name, "its agent",
         "no Deployment on the member runs an agent, so the agent's credentials cannot be checked",
         "if the agent does not run elsewhere, register the member again: " +
             hints::musterctl({"token", "create", "--print-register-command"})});
  }
  for (const Agent& agent : own) {
    const ObjectRef ref = agent.deployment.ref(kinds::k_deployment);
    if (kubeio::integer_at(agent.deployment.json(), "spec.replicas", 1) == 0) {
      inspection.findings.push_back({symptoms::k_stopped_agent, name, describe(ref),
                                     "it is scaled to 0",
                                     hints::kubectl(name, "scale", ref, {"--replicas", "1"})});
    }
    if (auto dead = dead_agent_finding(inspection.census, *inspection.visit.cluster, ref)) {
      inspection.findings.push_back(std::move(*dead));
    }
    try_agent_credentials(inspection, agent);
  }
}

}  // namespace

std::optional<Objects> Inspection::list(const Query& query, const std::string& what) {
  const auto objects = view.list(site, query, Keep::once);
  if (objects.has_failed()) {
    findings.push_back(unknown_finding(visit.name, what, objects.unknown().error,
                                       hints::with_member("doctor", visit.name)));
  }
  return objects.is_present() ? std::optional(*objects) : std::nullopt;
}

std::optional<std::vector<Agent>> Inspection::agents() {
  const auto deployments = list({kinds::k_deployment}, "agents on the member");
  if (!deployments) {
    return std::nullopt;
  }
  std::vector<Agent> found;
  for (const Object& deployment : *deployments) {
    if (const auto agent = read_agent(deployment)) {
      found.push_back(*agent);
    }
  }
  return found;
}

std::optional<Connection> Inspection::credentials_of(const Agent& agent) {
  const auto secret =
      view.get(site, {kinds::k_secret, agent.deployment.ns(), agent.kubeconfig_secret}, Keep::once);
  if (!secret.is_present()) {
    return std::nullopt;
  }
  const auto context =
      kubeio::parse_stored_kubeconfig(secret->secret_data(agent.kubeconfig_key), agent.context);
  return context ? std::optional(context->connection) : std::nullopt;
}

bool Inspection::is_ours(const Agent& agent) {
  const Attachment attachment{census.hub_id, agent.cluster};
  if (serves(agent.deployment, attachment) || serves_only_others(agent.deployment, attachment)) {
    return serves(agent.deployment, attachment);
  }
  const auto credentials = credentials_of(agent);
  return credentials && share_an_authority(options.hub, *credentials);
}

std::optional<Visit> plan_visit(const Census& census, const DoctorOptions& options,
                                const std::string& name, Findings& findings) {
  Visit visit{.name = name,
              .cluster = census.cluster(name),
              .given = name == census.given_member ? options.member : std::nullopt};
  const Cluster* cluster = visit.cluster;
  // A detach deletes the credentials before the Cluster is gone, so a terminating Cluster may have
  // none.
  const bool is_pushed =
      cluster != nullptr && cluster->mode == SyncMode::push && !cluster->object.is_terminating();
  if (is_pushed) {
    visit.stored = stored_way(census, *cluster, cluster->secret);
    visit.impersonator = stored_way(census, *cluster, cluster->impersonator_secret);
  }
  if (visit.stored && visit.impersonator) {
    visit.impersonator->ca = visit.stored->ca;
  }
  if (visit.stored || visit.given) {
    return visit;
  }
  const Hint mend = hints::with_member("doctor", name);
  if (is_pushed) {
    findings.push_back(unknown_finding(
        name, "the member",
        {.cause = "the credentials that the control plane stores for it are missing or unreadable"},
        mend));
  } else if (cluster != nullptr) {
    findings.push_back({symptoms::k_not_inspected, name, "the member",
                        "without the member's kubeconfig, its objects and its agent's certificate "
                        "cannot be checked",
                        mend});
  }
  return std::nullopt;
}

Findings inspect_member(View& view, const Census& census, const DoctorOptions& options,
                        const Visit& visit) {
  Inspection inspection{view, census, options, visit};
  if (visit.stored) {
    try_way(inspection, "stored", *visit.stored);
  }
  if (visit.impersonator && !inspection.member_id.empty()) {
    try_impersonator(inspection);
  }
  if (visit.given) {
    inspection.member_id.clear();
    try_way(inspection, "given", *visit.given);
  }
  if (inspection.member_id.empty()) {
    return std::move(inspection.findings);
  }
  if (visit.cluster != nullptr && visit.cluster->mode == SyncMode::pull &&
      !visit.cluster->object.is_terminating()) {
    inspect_own_agents(inspection);
  }
  const auto attached = inspect_attachments(inspection);
  const auto orphans =
      attached ? inspect_objects(inspection, *attached) : std::vector<OrphanObject>();
  if ((!orphans.empty() || census.orphan_works.contains(visit.name)) && !view.has_unanswered()) {
    view.connect(k_hub, options.hub);
    const Findings judged = judge_orphans(view, census, visit.name, inspection.site, orphans);
    inspection.findings.insert(inspection.findings.end(), judged.begin(), judged.end());
  }
  return std::move(inspection.findings);
}

}  // namespace core
