#include "core/operations/attach/register.hpp"

#include <algorithm>

#include "core/api/kinds.hpp"
#include "core/engine/plan/steps.hpp"
#include "core/helper/member_client.hpp"
#include "core/helper/rbac.hpp"
#include "core/membership/credentials.hpp"
#include "core/membership/owned_objects.hpp"
#include "core/membership/preflight.hpp"
#include "core/operations/attach/adoption.hpp"
#include "core/operations/attach/agent_install.hpp"
#include "core/operations/attach/cancel_detach.hpp"
#include "core/operations/attach/rollback.hpp"
#include "kubeio/base/text.hpp"

// The phases of `register`. Each one appends the next, so they appear in this file from last to
// first.
// 1. `check_member`: checks the member, and verifies the control plane with the bootstrap token.
// 2. `obtain_generator_certificate`: gets the short-lived certificate of Karmada's RBAC generator.
// 3. `delete_generator_csrs` deletes its CSR; `check_control_plane` checks the name and ID.
// 4. `grant_agent_access`: creates the agent's RBAC objects, and gets and stores a certificate.
// 5. `deploy`: deploys the agent. Waiting for Ready and adoption follow.
namespace core {
namespace {

/// The lifetime of the RBAC generator's certificate. It is the shortest that Kubernetes issues,
/// because that certificate has full access and cannot be revoked.
constexpr Duration k_generator_lifetime = 10min;
/// How long to wait for the control plane to sign `cluster-info` with a new token.
constexpr Duration k_signature_grace = 10s;
constexpr Duration k_register_phase_timeout = 30s;
/// An agent creates its Cluster when it starts. If its Deployment is older than this and there is
/// no Cluster, the agent will not create one unless it is restarted.
constexpr Duration k_agent_startup_time = 10s;

/// The state that each phase passes to the next.
struct RegisterState : RegisterRequest {
  CsrRequest generator;
  CsrRequest certificate;
  Time started;
  Connection control_plane;  ///< The verified connection to the control plane, without credentials.
  Connection as_generator;
  MemberIdentity identity;
  bool had_agent = false;
  /// The value for `k_restart_annotation`, or empty if the agent needs no restart.
  std::string restart;
  std::string stored_certificate;  ///< The certificate in the agent's kubeconfig Secret.
};

Phase phase(std::string title, Plan (*reconcile)(View&, RegisterState), const RegisterState& state,
            Duration limit, decltype(Phase::undo) undo = nullptr) {
  return {.title = std::move(title),
          .reconcile = [=](View& view) { return reconcile(view, state); },
          .limit = limit,
          .undo = std::move(undo)};
}

/// If an agent is already deployed, its settings replace the flags' defaults.
void inherit_from_agent(RegisterState& state, const Observed<Object>& deployment) {
  const auto agent = deployment.is_present() ? read_agent(*deployment) : std::nullopt;
  if (agent && agent->cluster == state.cluster_options.name && !deployment->is_terminating()) {
    state.cluster_options = updated_register_options(state.cluster_options, *agent,
                                                     state.identity.cluster, state.changes);
  }
}

/// The objects to create on the member. They include the control plane's ServiceAccounts: the agent
/// would create those itself, but without the attachments annotation, and only after two seconds of
/// polling.
std::vector<DesiredObject> desired_on_member(const RegisterState& state) {
  auto desired_objects = desired_agent_objects(state.cluster_options.member, state.agent);
  for (const DesiredObject& desired : desired_account_objects(state.cluster_options)) {
    if (desired.ref() != desired_objects.front().ref()) {
      desired_objects.push_back(desired);
    }
  }
  return desired_objects;
}

std::vector<DesiredObject> desired_on_control_plane(const RegisterState& state) {
  const auto& name = state.cluster_options.name;
  std::vector<DesiredObject> desired_objects = {
      agent_role(name),
      credentials_namespace(state.cluster_options),
      {k_control_plane, kinds::k_namespace, system_object("", execution_namespace(name)),
       "the execution namespace, for the member's Works"}};
  for (const char* ns : {k_system_namespace, k_cluster_namespace}) {
    if (ns != state.cluster_options.ns) {
      desired_objects.push_back({k_control_plane, kinds::k_namespace, system_object("", ns),
                                 "the namespace for the agent's Lease"});
    }
  }
  return desired_objects;
}

/// Deletes the CSRs for this cluster name that have the deployed-by label and match `is_obsolete`.
Plan delete_csrs_if(View& view, const std::string& name,
                    const std::function<bool(const Object&)>& is_obsolete) {
  const auto requests = view.list(
      k_control_plane, {.type = kinds::k_csr, .label_selector = std::string(k_deployed_by_label)},
      ReadMode::once);
  if (requests.is_unknown()) {
    return Plan::awaiting(requests.unknown());
  }
  Plan plan;
  for (const Object& request : *requests) {
    if (is_obsolete(request) && is_csr_for_cluster(request, name)) {
      plan.steps.push_back(steps::optional(steps::remove(k_control_plane, kinds::k_csr, request,
                                                         "the request is no longer needed")));
    }
  }
  return plan;
}

/// Deletes the RBAC generator's CSRs for this cluster name: this run's, and any that failed runs
/// left.
Plan delete_generator_csrs(View& view, RegisterState state) {
  return delete_csrs_if(view, state.cluster_options.name, [](const Object& request) {
    return request.name().starts_with(k_generator_request_prefix);
  });
}

/// Deletes the agent's CSRs other than the one for the stored certificate. A run that ended before
/// it stored the certificate leaves a CSR whose private key is lost.
Plan delete_abandoned_csrs(View& view, const RegisterState& state) {
  return delete_csrs_if(view, state.cluster_options.name, [&](const Object& request) {
    return !request.name().starts_with(k_generator_request_prefix) &&
           kubeio::decode_base64(request.text("status.certificate")) != state.stored_certificate;
  });
}

/// Deletes the leader election Lease and the token Secrets that an earlier agent left on the
/// control plane. A new agent would wait for the old Lease to expire, and would not store its
/// tokens in Secrets that exist already.
Plan delete_stale_agent_objects(View& view, const RegisterState& state) {
  const auto& name = state.cluster_options.name;
  const CredentialRefs refs(name, state.cluster_options.ns);
  std::vector<ObjectRef> stale;
  if (!state.had_agent || !state.restart.empty()) {
    stale.push_back({kinds::k_lease, k_system_namespace, agent_lease_name(name)});
  }
  if (!state.had_agent && !state.identity.cluster) {
    stale.insert(stale.end(), {refs.stored, refs.stored_impersonator});
  }
  Plan plan;
  for (const ObjectRef& ref : stale) {
    plan.merge(remove_if_present(view, k_control_plane, ref, "an earlier agent left it"));
  }
  return plan;
}

Plan deploy(View& view, RegisterState state) {
  Plan plan = delete_stale_agent_objects(view, state).merge(delete_abandoned_csrs(view, state));
  // Update the Cluster first. The agent has no permission to change it, and fails to start if it
  // differs from the agent's flags.
  if (state.identity.cluster) {
    plan.merge(ensure_cluster(view, state.cluster_options, state.identity));
  }
  if (!plan.is_settled()) {
    return plan;
  }
  return deploy_agent(view, state, state.identity.attachment, state.restart);
}

/// Makes the phase use these credentials for the control plane.
Phase connected_as(const Connection& control_plane, Phase next) {
  next.reconcile = [control_plane, reconcile = next.reconcile](View& view) {
    view.connect(k_control_plane, control_plane);
    return reconcile(view);
  };
  return next;
}

std::vector<Phase> deployment_phases(const RegisterState& state, const Connection& as_agent) {
  const ClusterRegisterOptions& options = state.cluster_options;
  const ObjectRef deployment = state.agent.deployment_ref();
  std::vector<Phase> phases = {phase("Deploying the agent", deploy, state, k_register_phase_timeout,
                                     roll_back(options.member, state.identity, deployment))};
  if (state.identity.cluster) {
    phases.push_back(cancel_detach_phase(options));
  }
  if (state.wait > 0s) {
    const auto await = [=](View& view) { return await_agent(view, options.member, deployment); };
    // The RBAC generator's certificate may expire before `--wait` ends, so this uses the agent's.
    phases.push_back(
        connected_as(as_agent, {.title = "Waiting for " + options.name + " to be Ready",
                                .reconcile = await,
                                .limit = state.wait}));
  }
  if (options.adoption != Adoption::none) {
    // The agent may not read bindings, which adoption needs to tell which Works are still to come.
    const Duration limit = state.wait > 0s ? state.wait : k_register_phase_timeout;
    phases.push_back(connected_as(state.as_generator, adoption_phase(options, limit)));
  }
  return phases;
}

/// Creates the agent's namespaces and RBAC objects on both sides. It requests and stores a
/// certificate for the agent, unless the stored one is still usable.
Plan grant_agent_access(View& view, RegisterState state) {
  const auto& name = state.cluster_options.name;
  const Endpoint& member = state.cluster_options.member;
  const Attachment& attachment = state.identity.attachment;
  Plan on_member = ensure_objects(view, desired_on_member(state), attachment);
  Plan plan = ensure_objects(view, desired_on_control_plane(state), attachment);
  const auto secret = view.get(member, state.agent.secret_ref(), ReadMode::once);
  if (secret.is_unknown()) {
    plan.await(secret.unknown());
  }
  if (!plan.is_settled()) {
    return plan.merge(std::move(on_member));
  }
  const Object role = *view.get(k_control_plane, agent_role(name).ref(), ReadMode::once);
  std::vector<DesiredObject> grants;
  for (const DesiredObject& desired : agent_grants(name, state.cluster_options.ns)) {
    grants.push_back(owned_by_role(desired, role));
  }
  plan.merge(ensure_objects(view, grants, attachment));

  auto as_agent = usable_credentials(secret, name, state.control_plane, view.now());
  const auto request = owned_by_role(desired_csr(state.certificate), role);
  if (!as_agent || as_agent->client_key == state.certificate.request.key) {
    const auto pem = obtain_certificate(view, plan, request, attachment);
    as_agent = pem ? std::optional(state.certificate.with_certificate(state.control_plane, *pem))
                   : std::nullopt;
    state.restart = state.had_agent ? state.certificate.name : "";
    if (as_agent && on_member.is_settled()) {
      on_member = store_agent_credentials(view, state, attachment, *as_agent);
    }
  }
  plan.merge(std::move(on_member));
  if (as_agent) {
    state.stored_certificate = as_agent->client_certificate;
    plan.next_phases = deployment_phases(state, *as_agent);
  }
  return plan;
}

Plan check_control_plane(View& view, RegisterState state) {
  Plan plan;
  const Endpoint& member = state.cluster_options.member;
  const auto deployment = view.get(member, state.agent.deployment_ref(), ReadMode::once);
  inherit_from_agent(state, deployment);
  auto desired_objects = desired_on_control_plane(state);
  const auto grants = agent_grants(state.cluster_options.name, state.cluster_options.ns);
  desired_objects.insert(desired_objects.end(), grants.begin(), grants.end());
  auto control_plane_id = check_endpoint(view, plan, k_control_plane, desired_objects);
  // An existing agent's credentials can read the control plane's real ID, even in a dry run, which
  // obtains no certificate of its own.
  if (const auto as_agent =
          usable_credentials(view.get(member, state.agent.secret_ref(), ReadMode::once),
                             state.cluster_options.name, state.control_plane, view.now())) {
    const Endpoint endpoint{k_control_plane.cluster, "agent"};
    view.connect(endpoint, *as_agent);
    if (const auto id = cluster_id(view, endpoint); id.is_present() && control_plane_id) {
      control_plane_id = *id;
    }
  }
  const auto member_id = cluster_id(view, member);
  if (const Unknown* unknown = first_unknown(member_id, deployment)) {
    return plan.require(*unknown);
  }
  const auto identity =
      check_identity(view, plan, state.cluster_options, *member_id, control_plane_id);
  if (!identity) {
    return plan;
  }
  check_agents(view, plan, state, state.control_plane, identity->attachment);
  check_adoption(view, plan, state.cluster_options, *identity);
  state.identity = *identity;
  inherit_from_agent(state, deployment);  // Again, now that the Cluster is known.
  state.had_agent = deployment.is_present();
  if (state.had_agent) {
    state.identity.attachment.unrecorded = !serves(*deployment, identity->attachment);
    if (!identity->cluster &&
        view.server_time(member) - deployment->meta().created > k_agent_startup_time) {
      state.restart = state.certificate.name;
    }
  }
  plan.next_phases = {phase("Giving the agent its permissions and its certificate",
                            grant_agent_access, state, state.discovery_timeout,
                            roll_back(member, state.identity, state.agent.deployment_ref()))};
  return plan;
}

Plan obtain_generator_certificate(View& view, RegisterState state) {
  Plan plan;
  // The control plane's ID cannot be read yet, so the attachments annotation has "this" in its
  // place. That is unambiguous, since the CSR is stored on that control plane.
  const auto pem = obtain_certificate(view, plan, desired_csr(state.generator),
                                      {"this", state.cluster_options.name});
  if (pem) {
    state.as_generator = state.generator.with_certificate(state.control_plane, *pem);
    view.connect(k_control_plane, state.as_generator);
    Phase drop = phase("Deleting the request for the short-lived certificate",
                       delete_generator_csrs, state, k_register_phase_timeout);
    drop.best_effort = true;
    plan.next_phases = {drop, phase("Checking the cluster's name and ID on the control plane",
                                    check_control_plane, state, k_register_phase_timeout)};
  }
  return plan;
}

Plan check_member(View& view, RegisterState state) {
  Plan plan;
  const Endpoint& member = state.cluster_options.member;
  inherit_from_agent(state, view.get(member, state.agent.deployment_ref(), ReadMode::once));
  auto desired_objects = desired_on_member(state);
  desired_objects.push_back(agent_deployment(state.cluster_options, state.agent));
  check_endpoint(view, plan, member, desired_objects,
                 {{"list", {kinds::k_deployment}}, {"create", {kinds::k_secret, state.agent.ns}}});
  const auto control_plane = verify_control_plane(
      view, plan, state.bootstrap_discovery,
      state.started + std::min(k_signature_grace, state.discovery_timeout * 9 / 10));
  check_agents(view, plan, state, control_plane, std::nullopt);
  if (control_plane) {
    state.control_plane = *control_plane;
    plan.next_phases = {phase("Obtaining a short-lived certificate for the control plane",
                              obtain_generator_certificate, state, state.discovery_timeout)};
  }
  return plan;
}

}  // namespace

Result<Job> register_job(const RegisterRequest& request, Time now) {
  const auto& name = request.cluster_options.name;
  const auto generator =
      make_csr_request(k_generator_request_prefix + name, k_generator_user, k_generator_lifetime,
                       "a ten-minute certificate with which to create the agent's RBAC objects");
  const auto certificate = make_csr_request(name + "-", k_agent_user_prefix + name,
                                            request.certificate_life, "the agent's certificate");
  if (!generator || !certificate) {
    return fail((generator ? certificate : generator).error());
  }
  const RegisterState state{request, *generator, *certificate, now};
  return Job{name,
             {phase("Checking " + name + ", the control plane and the token", check_member, state,
                    std::min(k_register_phase_timeout, request.discovery_timeout))}};
}

}  // namespace core
