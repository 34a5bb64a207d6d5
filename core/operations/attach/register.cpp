#include "core/operations/attach/register.hpp"

#include <algorithm>

#include "core/api/kinds.hpp"
#include "core/engine/plan/steps.hpp"
#include "core/helper/member_client.hpp"
#include "core/helper/rbac.hpp"
#include "core/membership/credentials.hpp"
#include "core/membership/preflight.hpp"
#include "core/operations/attach/adoption.hpp"
#include "core/operations/attach/agent_install.hpp"
#include "core/operations/attach/cancel_detach.hpp"
#include "core/operations/attach/rollback.hpp"
#include "kubeio/base/text.hpp"

// The phases of `register`. Each one appends the next, so they appear in this file from last to
// first.
// 1. `check_member`: checks the member, and verifies the control plane with the bootstrap token.
// 2. `obtain_generator`: gets the short-lived certificate of Karmada's RBAC generator user.
// 3. `drop_requests`, `check_hub`: delete its CSR, and check the cluster's name and ID.
// 4. `grant`: creates the agent's RBAC objects, and gets and stores the agent's certificate.
// 5. `deploy`: deploys the agent. Waiting for Ready and adoption follow.
namespace core {
namespace {

/// The lifetime of the RBAC generator's certificate. It is the shortest that Kubernetes issues,
/// because that certificate has full access and cannot be revoked.
constexpr Duration k_generator_life = 10min;
/// How long to wait for the control plane to sign `cluster-info` with a new token.
constexpr Duration k_signature_grace = 10s;
constexpr Duration k_register_patience = 30s;
/// An agent creates its Cluster when it starts. If its Deployment is older than this and there is
/// no Cluster, the agent will not create one unless it is restarted.
constexpr Duration k_agent_start = 10s;

/// The state that each phase passes to the next.
struct Session : Registration {
  CertificateOrder generator;
  CertificateOrder certificate;
  Time started;
  Connection hub;  ///< The verified connection to the control plane, without credentials.
  Connection as_generator;
  Identity identity;
  bool had_agent = false;
  /// The value for `k_restart_annotation`, or empty if the agent needs no restart.
  std::string restart;
  std::string stored_certificate;  ///< The certificate in the agent's kubeconfig Secret.

  [[nodiscard]] Connection as(const std::string& pem, const CertificateOrder& order) const {
    Connection connection = hub;
    connection.client_certificate = pem;
    connection.client_key = order.request.key;
    return connection;
  }

  [[nodiscard]] ObjectRef deployment() const {
    return {kinds::k_deployment, agent.ns, k_agent_name};
  }
  [[nodiscard]] ObjectRef secret() const { return {kinds::k_secret, agent.ns, k_agent_kubeconfig}; }
};

Stage stage(std::string title, Plan (*decide)(View&, Session), const Session& session,
            Duration limit, decltype(Stage::undo) undo = nullptr) {
  return {.title = std::move(title),
          .decide = [=](View& view) { return decide(view, session); },
          .limit = limit,
          .undo = std::move(undo)};
}

/// If an agent is already deployed, its settings replace the flags' defaults.
void inherit_from_agent(Session& session, const Observed<Object>& deployment) {
  const auto agent = deployment.is_present() ? read_agent(*deployment) : std::nullopt;
  if (agent && agent->cluster == session.enrolment.name && !deployment->is_terminating()) {
    session.enrolment =
        updated_enrolment(session.enrolment, *agent, session.identity.cluster, session.changes);
  }
}

/// The objects to create on the member. They include the control plane's ServiceAccounts: the agent
/// would create those itself, but without the attachments annotation, and only after two seconds of
/// polling.
std::vector<Need> member_needs(const Session& session) {
  auto needs = agent_needs(session.enrolment.member, session.agent);
  for (const Need& need : account_needs(session.enrolment)) {
    if (need.ref() != needs.front().ref()) {
      needs.push_back(need);
    }
  }
  return needs;
}

std::vector<Need> hub_needs(const Session& session) {
  const auto& name = session.enrolment.name;
  std::vector<Need> needs = {
      agent_role(name),
      credentials_home(session.enrolment),
      {k_hub, kinds::k_namespace, system_object("", execution_namespace(name)),
       "the execution namespace, for the member's Works"}};
  for (const char* ns : {k_system_namespace, k_cluster_namespace}) {
    if (ns != session.enrolment.ns) {
      needs.push_back({k_hub, kinds::k_namespace, system_object("", ns),
                       "the namespace for the agent's Lease"});
    }
  }
  return needs;
}

/// Deletes the CSRs for this cluster name that have the deployed-by label and match `is_spent`.
Plan drop_requests_if(View& view, const std::string& name,
                      const std::function<bool(const Object&)>& is_spent) {
  const auto requests =
      view.list(k_hub, {.type = kinds::k_csr, .label_selector = std::string(k_deployed_by_label)},
                Keep::once);
  if (requests.is_unknown()) {
    return Plan::awaiting(requests.unknown());
  }
  Plan plan;
  for (const Object& request : *requests) {
    if (is_spent(request) && is_request_for(request, name)) {
      plan.steps.push_back(steps::optional(
          steps::remove(k_hub, kinds::k_csr, request, "the request is no longer needed")));
    }
  }
  return plan;
}

/// Deletes the RBAC generator's CSRs for this cluster name: this run's, and any that failed runs
/// left.
Plan drop_requests(View& view, Session session) {
  return drop_requests_if(view, session.enrolment.name, [](const Object& request) {
    return request.name().starts_with(k_generator_request_prefix);
  });
}

/// Deletes the agent's CSRs other than the one for the stored certificate. A run that ended before
/// it stored the certificate leaves a CSR whose private key is lost.
Plan drop_abandoned_requests(View& view, const Session& session) {
  return drop_requests_if(view, session.enrolment.name, [&](const Object& request) {
    return !request.name().starts_with(k_generator_request_prefix) &&
           kubeio::decode_base64(request.text("status.certificate")) != session.stored_certificate;
  });
}

/// Deletes the leader election Lease and the token Secrets that an earlier agent left on the
/// control plane. A new agent would wait for the old Lease to expire, and would not store its
/// tokens in Secrets that exist already.
Plan clear_the_way(View& view, const Session& session) {
  const auto& name = session.enrolment.name;
  const CredentialRefs refs(name, session.enrolment.ns);
  std::vector<ObjectRef> stale;
  if (!session.had_agent || !session.restart.empty()) {
    stale.push_back({kinds::k_lease, k_system_namespace, agent_lease_name(name)});
  }
  if (!session.had_agent && !session.identity.cluster) {
    stale.insert(stale.end(), {refs.stored, refs.stored_impersonator});
  }
  Plan plan;
  for (const ObjectRef& ref : stale) {
    const auto seen = view.get(k_hub, ref, Keep::once);
    if (seen.is_unknown()) {
      plan.await(seen.unknown());
    } else if (seen.is_present() && !seen->is_terminating()) {
      plan.steps.push_back(steps::remove(k_hub, ref.type, *seen, "an earlier agent left it"));
    }
  }
  return plan;
}

Plan deploy(View& view, Session session) {
  Plan plan = clear_the_way(view, session).merge(drop_abandoned_requests(view, session));
  // Update the Cluster first. The agent has no permission to change it, and fails to start if it
  // differs from the agent's flags.
  if (session.identity.cluster) {
    plan.merge(provide_cluster(view, session.enrolment, session.identity));
  }
  if (!plan.is_settled()) {
    return plan;
  }
  return deploy_agent(view, session, session.identity.attachment, session.restart);
}

/// Waits with the agent's credentials, since the RBAC generator's certificate may expire before
/// `--wait` ends.
Stage ready_stage(const Session& session, const Connection& as_agent) {
  return {.title = "Waiting for " + session.enrolment.name + " to be Ready",
          .decide =
              [=](View& view) {
                view.connect(k_hub, as_agent);
                return await_agent(view, session);
              },
          .limit = session.wait};
}

/// Adoption uses the RBAC generator's credentials. The agent may not read bindings, which are
/// needed to tell which Works are still to be created.
Stage adoption_as_generator(const Session& session) {
  Stage adoption =
      adoption_stage(session.enrolment, session.wait > 0s ? session.wait : k_register_patience);
  adoption.decide = [decide = adoption.decide, hub = session.as_generator](View& view) {
    view.connect(k_hub, hub);
    return decide(view);
  };
  return adoption;
}

/// Creates the agent's namespaces and RBAC objects on both sides. It requests and stores a
/// certificate for the agent, unless the stored one is still usable.
Plan grant(View& view, Session session) {
  const auto& name = session.enrolment.name;
  const Site& member = session.enrolment.member;
  const Attachment& attachment = session.identity.attachment;
  Plan on_member = provide(view, member_needs(session), attachment);
  Plan plan = provide(view, hub_needs(session), attachment);
  const auto secret = view.get(member, session.secret(), Keep::once);
  if (secret.is_unknown()) {
    plan.await(secret.unknown());
  }
  if (!plan.is_settled()) {
    return plan.merge(std::move(on_member));
  }
  const Object role = *view.get(k_hub, agent_role(name).ref(), Keep::once);
  std::vector<Need> grants;
  for (const Need& need : agent_grants(name, session.enrolment.ns)) {
    grants.push_back(owned_by_role(need, role));
  }
  plan.merge(provide(view, grants, attachment));

  auto as_agent = usable_credentials(secret, name, session.hub, view.now());
  const auto request = owned_by_role(request_for(session.certificate), role);
  if (!as_agent || as_agent->client_key == session.certificate.request.key) {
    const auto pem = obtain_certificate(view, plan, request, attachment);
    as_agent = pem ? std::optional(session.as(*pem, session.certificate)) : std::nullopt;
    session.restart = session.had_agent ? session.certificate.name : "";
    if (as_agent && on_member.is_settled()) {
      on_member = store_agent_credentials(view, session, attachment, *as_agent);
    }
  }
  plan.merge(std::move(on_member));
  if (as_agent) {
    session.stored_certificate = as_agent->client_certificate;
    plan.then = {stage("Deploying the agent", deploy, session, k_register_patience,
                       roll_back(member, session.identity, session.deployment()))};
    if (session.identity.cluster) {
      plan.then.push_back(call_off_detach(session.enrolment));
    }
    if (session.wait > 0s) {
      plan.then.push_back(ready_stage(session, *as_agent));
    }
    if (session.enrolment.adoption != Adoption::none) {
      plan.then.push_back(adoption_as_generator(session));
    }
  }
  return plan;
}

Plan check_hub(View& view, Session session) {
  Plan plan;
  const Site& member = session.enrolment.member;
  const auto deployment = view.get(member, session.deployment(), Keep::once);
  inherit_from_agent(session, deployment);
  auto needs = hub_needs(session);
  const auto grants = agent_grants(session.enrolment.name, session.enrolment.ns);
  needs.insert(needs.end(), grants.begin(), grants.end());
  auto hub_id = check_site(view, plan, k_hub, needs);
  // An existing agent's credentials can read the control plane's real ID, even in a dry run, which
  // obtains no certificate of its own.
  if (const auto as_agent = usable_credentials(view.get(member, session.secret(), Keep::once),
                                               session.enrolment.name, session.hub, view.now())) {
    const Site site{k_hub.cluster, "agent"};
    view.connect(site, *as_agent);
    if (const auto id = cluster_id(view, site); id.is_present() && hub_id) {
      hub_id = *id;
    }
  }
  const auto member_id = cluster_id(view, member);
  if (member_id.is_unknown() || deployment.is_unknown()) {
    return plan.require(member_id.is_unknown() ? member_id.unknown() : deployment.unknown());
  }
  const auto identity = check_identity(view, plan, session.enrolment, *member_id, hub_id);
  if (!identity) {
    return plan;
  }
  check_agents(view, plan, session, session.hub, identity->attachment);
  check_adoption(view, plan, session.enrolment, *identity);
  session.identity = *identity;
  inherit_from_agent(session, deployment);  // Again, now that the Cluster is known.
  session.had_agent = deployment.is_present();
  if (session.had_agent) {
    session.identity.attachment.unrecorded = !serves(*deployment, identity->attachment);
    if (!identity->cluster &&
        view.server_time(member) - deployment->meta().created > k_agent_start) {
      session.restart = session.certificate.name;
    }
  }
  plan.then = {stage("Giving the agent its permissions and its certificate", grant, session,
                     session.discovery_timeout,
                     roll_back(member, session.identity, session.deployment()))};
  return plan;
}

Plan obtain_generator(View& view, Session session) {
  Plan plan;
  // The control plane's ID cannot be read yet, so the attachments annotation has "this" in its
  // place. That is unambiguous, since the CSR is stored on that control plane.
  const auto pem = obtain_certificate(view, plan, request_for(session.generator),
                                      {"this", session.enrolment.name});
  if (pem) {
    session.as_generator = session.as(*pem, session.generator);
    view.connect(k_hub, session.as_generator);
    Stage drop = stage("Deleting the request for the short-lived certificate", drop_requests,
                       session, k_register_patience);
    drop.lenient = true;
    plan.then = {drop, stage("Checking the cluster's name and ID on the control plane", check_hub,
                             session, k_register_patience)};
  }
  return plan;
}

Plan check_member(View& view, Session session) {
  Plan plan;
  const Site& member = session.enrolment.member;
  inherit_from_agent(session, view.get(member, session.deployment(), Keep::once));
  auto needs = member_needs(session);
  needs.push_back(agent_deployment(session.enrolment, session.agent));
  check_site(view, plan, member, needs,
             {{"list", {kinds::k_deployment}}, {"create", {kinds::k_secret, session.agent.ns}}});
  const auto hub = accept_invitation(
      view, plan, session.invitation,
      session.started + std::min(k_signature_grace, session.discovery_timeout * 9 / 10));
  check_agents(view, plan, session, hub, std::nullopt);
  if (hub) {
    session.hub = *hub;
    plan.then = {stage("Obtaining a short-lived certificate for the control plane",
                       obtain_generator, session, session.discovery_timeout)};
  }
  return plan;
}

}  // namespace

Result<Job> register_job(const Registration& registration, Time now) {
  const auto& name = registration.enrolment.name;
  const auto generator =
      order_certificate(k_generator_request_prefix + name, k_generator_user, k_generator_life,
                        "a ten-minute certificate with which to create the agent's RBAC objects");
  const auto certificate =
      order_certificate(name + "-", k_agent_user_prefix + name, registration.certificate_life,
                        "the agent's certificate");
  if (!generator || !certificate) {
    return fail((generator ? certificate : generator).error());
  }
  const Session session{registration, *generator, *certificate, now};
  return Job{name,
             {stage("Checking " + name + ", the control plane and the token", check_member, session,
                    std::min(k_register_patience, registration.discovery_timeout))}};
}

}  // namespace core
