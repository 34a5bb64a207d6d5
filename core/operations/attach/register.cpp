#include "core/operations/attach/register.hpp"

#include <algorithm>

#include "core/api/kinds.hpp"
#include "core/engine/plan/steps.hpp"
#include "core/helper/member_client.hpp"
#include "core/helper/rbac.hpp"
#include "core/membership/agent_image.hpp"
#include "core/membership/agent_route.hpp"
#include "core/membership/credentials.hpp"
#include "core/membership/invitation.hpp"
#include "core/membership/owned_objects.hpp"
#include "core/membership/preflight.hpp"
#include "core/operations/attach/adoption.hpp"
#include "core/operations/attach/agent_access.hpp"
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
// With the user's own credentials for the control plane, the generator's certificate is left out.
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
  const ClusterRegisterOptions& options = state.cluster_options;
  // The agent cannot label its Cluster either, but accepts one that matches its flags.
  const bool needs_cluster = !options.labels.empty() || options.is_declared;
  if (state.identity.cluster || (needs_cluster && plan.is_settled())) {
    plan.merge(ensure_cluster(view, options, state.identity));
  }
  if (!plan.is_settled()) {
    return plan;
  }
  return deploy_agent(view, state, state.identity.attachment, state.restart);
}

/// Makes the phase use these credentials for the control plane, unless the user has given some.
Phase connected_as(const RegisterState& state, const Connection& control_plane, Phase next) {
  if (state.administrator) {
    return next;
  }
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
    phases.push_back(connected_as(state, as_agent,
                                  {.title = "Waiting for " + options.name + " to be Ready",
                                   .reconcile = await,
                                   .limit = state.wait}));
  }
  if (options.adoption != Adoption::none) {
    // The agent may not read bindings, which adoption needs to tell which Works are still to come.
    const Duration limit = state.wait > 0s ? state.wait : k_register_phase_timeout;
    phases.push_back(connected_as(state, state.as_generator, adoption_phase(options, limit)));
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
  Plan plan = ensure_objects(view, agent_role_and_namespaces(state.cluster_options), attachment);
  const auto secret = view.get(member, state.agent.secret_ref(), ReadMode::once);
  if (secret.is_unknown()) {
    plan.await(secret.unknown());
  }
  if (!plan.is_settled()) {
    return plan.merge(std::move(on_member));
  }
  const Object role = *view.get(k_control_plane, agent_role(name).ref(), ReadMode::once);
  plan.merge(ensure_agent_grants(view, state.cluster_options, role, attachment));

  auto as_agent = usable_credentials(secret, name, state.control_plane, view.now());
  const auto request =
      owned_by_role(state.administrator ? desired_csr(state.certificate, k_control_plane)
                                        : desired_csr(state.certificate),
                    role);
  if (!as_agent || as_agent->client_key == state.certificate.request.key) {
    const auto pem = (state.administrator ? obtain_approved_certificate : obtain_certificate)(
        view, plan, request, attachment);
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
  auto control_plane_id = check_agent_access(view, plan, state.cluster_options);
  const auto image = state.changes.image || !deployment.is_absent()
                         ? Required<std::string>(state.agent.image)
                         : default_agent_image(view);
  // An existing agent's credentials can read the control plane's real ID, even in a dry run, which
  // obtains no certificate of its own.
  if (const auto as_agent =
          usable_credentials(view.get(member, state.agent.secret_ref(), ReadMode::once),
                             state.cluster_options.name, state.control_plane, view.now());
      as_agent && !state.administrator) {
    const Endpoint endpoint{k_control_plane.cluster, "agent"};
    view.connect(endpoint, *as_agent);
    if (const auto id = cluster_id(view, endpoint); id.is_present() && control_plane_id) {
      control_plane_id = *id;
    }
  }
  const auto member_id = cluster_id(view, member);
  if (const Unknown* unknown = first_unknown(member_id, deployment, image)) {
    return plan.require(*unknown);
  }
  const auto identity =
      check_identity(view, plan, state.cluster_options, *member_id, control_plane_id);
  if (!identity) {
    return plan;
  }
  check_agents(view, plan, state, state.control_plane, identity->attachment);
  check_adoption(view, plan, state.cluster_options, *identity);
  if (!identity->cluster &&
      !(deployment.is_present() && serves(*deployment, identity->attachment))) {
    check_not_invited(view, plan, state.cluster_options.name);
  }
  state.agent.image = *image;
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

Phase control_plane_check_phase(const RegisterState& state) {
  return phase("Checking the cluster's name and ID on the control plane", check_control_plane,
               state, k_register_phase_timeout);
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
    plan.next_phases = {drop, control_plane_check_phase(state)};
  }
  return plan;
}

/// Checks that the user's patch fits the Deployment that it will be applied to.
void check_agent_patch(Plan& plan, const RegisterState& state, const Observed<Object>& deployment) {
  const auto agent = deployment.is_present() ? read_agent(*deployment) : std::nullopt;
  if (const auto body = agent ? customised_deployment(*agent, state) : Json(); !body) {
    plan.failures.push_back(body.error());
  } else if (const auto created = new_agent_deployment(state); !created && deployment.is_absent()) {
    plan.failures.push_back(created.error());
  }
}

/// The address and CA for the agent, if the user has credentials for the control plane. A deployed
/// agent keeps the address that it has, unless the user gives another.
std::optional<Connection> administrators_route(View& view, Plan& plan, const RegisterState& state) {
  const auto secret =
      view.get(state.cluster_options.member, state.agent.secret_ref(), ReadMode::once);
  if (secret.is_unknown()) {
    plan.require(secret.unknown());
    return std::nullopt;
  }
  Plan of_route;
  auto route =
      choose_agent_route(view, of_route, *state.administrator, state.control_plane_endpoint);
  const auto stored = Agent{.kubeconfig_key = k_agent_kubeconfig}.connection_in(secret);
  if (route && stored && state.control_plane_endpoint.empty() && trust_same_ca(*route, *stored)) {
    return without_credentials(*stored);
  }
  plan.merge(std::move(of_route));
  return route;
}

Plan check_member(View& view, RegisterState state) {
  Plan plan;
  const Endpoint& member = state.cluster_options.member;
  const auto deployment = view.get(member, state.agent.deployment_ref(), ReadMode::once);
  inherit_from_agent(state, deployment);
  check_agent_patch(plan, state, deployment);
  if (state.administrator && deployment.is_absent()) {
    check_agent_name(plan, state.cluster_options.name);
  }
  auto desired_objects = desired_on_member(state);
  desired_objects.push_back(agent_deployment(state.cluster_options, state.agent));
  check_endpoint(view, plan, member, desired_objects,
                 {{"list", {kinds::k_deployment}}, {"create", {kinds::k_secret, state.agent.ns}}});
  const auto control_plane =
      state.administrator
          ? administrators_route(view, plan, state)
          : verify_control_plane(
                view, plan, state.bootstrap_discovery,
                state.started + std::min(k_signature_grace, state.discovery_timeout * 9 / 10));
  check_agents(view, plan, state, control_plane, std::nullopt);
  if (control_plane) {
    state.control_plane = *control_plane;
    plan.next_phases = {state.administrator
                            ? control_plane_check_phase(state)
                            : phase("Obtaining a short-lived certificate for the control plane",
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
  return Job{
      name,
      {phase(
          "Checking " + name + (request.administrator ? "" : ", the control plane and the token"),
          check_member, state, std::min(k_register_phase_timeout, request.discovery_timeout))}};
}

}  // namespace core
