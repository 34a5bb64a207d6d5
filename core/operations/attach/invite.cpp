#include "core/operations/attach/invite.hpp"

#include <utility>

#include "core/engine/plan/steps.hpp"
#include "core/helper/hints.hpp"
#include "core/helper/object_edit.hpp"
#include "core/membership/agent_image.hpp"
#include "core/membership/agent_route.hpp"
#include "core/membership/owned_objects.hpp"
#include "core/operations/attach/agent_access.hpp"
#include "core/operations/attach/agent_install.hpp"
#include "core/operations/attach/invite_name.hpp"
#include "core/operations/attach/rollback.hpp"

// The phases of `invite`. The first one decides everything, and adds the others.
// 1. `check_invitation`: checks the name, chooses the image and the address, builds the manifests.
// 2. `grant_invited_access`: creates the agent's roles.
// 3. `obtain_invited_certificate`, if a certificate is needed.
// 4. `record_invitation`: records the certificate and the labels, and updates an existing Cluster.
namespace core {
namespace {

constexpr Duration k_invite_phase_timeout = 30s;

/// Puts the agent's credentials into the result.
void hand_out(const InviteState& state, const Connection& as_agent) {
  state.result->secret = invitation_secret(state, state.identity.attachment, as_agent);
  state.result->record.server = as_agent.server;
  state.result->record.agent_namespace = state.agent.ns;
  if (const auto chain = kubeio::parse_certificates(as_agent.client_certificate)) {
    state.result->record.issued = chain->front().not_before;
    state.result->record.expires = chain->front().not_after;
  }
}

/// The agent's ClusterRole with the record, and with the labelling Job's rule if there is that Job.
Json with_invitation(Json body, const InviteState& state, const InvitationRecord& record) {
  const Json rule = labelling_rule(state.name());
  body["rules"].erase_if([&](const Json& other) { return other == rule; });
  if (!record.labels.empty() && !state.kubectl_image.empty()) {
    body["rules"].push_back(rule);
  }
  body["metadata"]["annotations"][k_invitation_annotation] = record.to_annotation();
  return body;
}

/// Reads the agent's ClusterRole, which an earlier phase has created.
std::optional<Object> invited_role(View& view, Plan& plan, const InviteState& state) {
  const auto seen = view.get(k_control_plane, agent_role(state.name()).ref(), ReadMode::once);
  if (seen.is_unknown()) {
    plan.await(seen.unknown());
  } else if (seen.is_absent()) {
    plan.failures.push_back({.cluster = state.name(),
                             .cause = "someone else has detached this name meanwhile",
                             .next = "run the same command again"});
  }
  return seen.is_present() ? std::optional(*seen) : std::nullopt;
}

Plan record_invitation(View& view, const InviteState& state) {
  Plan plan;
  if (const auto seen = invited_role(view, plan, state)) {
    plan.merge(patch_if_changed(kinds::k_cluster_role, *seen,
                                with_invitation(seen->json(), state, state.result->record),
                                "it records the invitation"));
  }
  if (state.identity.cluster &&
      !view.get(k_control_plane, {kinds::k_cluster, "", state.name()}, ReadMode::once)
           .is_absent()) {
    plan.merge(ensure_cluster(view, state.cluster_options, state.identity));
  }
  return plan.merge(delete_csrs_if(view, state.name(), [](const Object&) { return true; }));
}

Plan obtain_invited_certificate(View& view, const InviteState& state) {
  Plan plan;
  const auto owner = invited_role(view, plan, state);
  if (!owner) {
    return plan;
  }
  const DesiredObject request =
      owned_by_role(desired_csr(state.certificate, k_control_plane), *owner);
  if (const auto pem =
          obtain_approved_certificate(view, plan, request, state.identity.attachment)) {
    hand_out(state, state.certificate.with_certificate(state.route, *pem));
    state.result->has_new_certificate = true;
  }
  return plan;
}

Plan grant_invited_access(View& view, const InviteState& state) {
  const Attachment& attachment = state.identity.attachment;
  Plan plan;
  if (!state.identity.cluster && !state.recorded) {
    plan = remove_if_present(view, k_control_plane, state.lease(), "an earlier agent left it");
  }
  auto objects = agent_role_and_namespaces(state.cluster_options);
  objects.front().body =
      Object(with_invitation(objects.front().body.json(), state, state.result->record));
  plan = plan.is_settled() ? ensure_objects(view, objects, attachment) : plan;
  if (const auto owner = plan.is_settled() ? invited_role(view, plan, state) : std::nullopt) {
    plan.merge(ensure_agent_grants(view, state.cluster_options, *owner, attachment));
  }
  return plan;
}

/// Warns if nothing would approve the CSR with which the agent renews its certificate.
void check_self_renewal(View& view, Plan& plan, const InviteState& state) {
  const auto allowed =
      view.allowed(k_control_plane, {.verb = "create",
                                     .ref = {kinds::k_csr},
                                     .subresource = "selfclusteragent",
                                     .who = {.user = k_agent_user_prefix + state.name(),
                                             .groups = {"system:authenticated", k_agents_group}}});
  if (allowed.is_present() && !*allowed) {
    plan.notes.push_back({Note::Kind::warning, k_control_plane.cluster, "",
                          "it lacks the RBAC with which an agent renews its certificate",
                          hints::musterctl({"install-apis", "--bootstrap-only"})});
  }
}

/// Refuses a run that hands out no Secret, if the manifests would not work with the earlier one.
void check_earlier_secret(Plan& plan, const InviteState& state) {
  const InvitationRecord record = state.recorded.value_or(InvitationRecord());
  if (!state.control_plane_endpoint.empty() && state.control_plane_endpoint != record.server) {
    plan.failures.push_back(state.refusal(
        "the control plane's address is in the Secret, which this run would leave as it is",
        "add --renew to get a Secret with the new address"));
  }
  if (!record.agent_namespace.empty() && record.agent_namespace != state.agent.ns) {
    plan.failures.push_back(state.refusal(
        "its agent's Secret is in the namespace " + record.agent_namespace + ", and an agent in " +
            state.agent.ns + " would have none",
        "give the agent that namespace again, or run invite with --renew to get a new Secret"));
  }
  if (state.earlier.is_listed_secret_missing) {
    plan.failures.push_back(state.refusal(
        "the folder's kustomization lists secret.yaml, which is missing, so it cannot be applied",
        "list the encrypted Secret in its place; or take it out of the list if the member has the "
        "Secret; or run invite with --renew to get a new one"));
  }
}

/// Decides what becomes of the Secret. Returns whether it needs a new certificate. Every key that
/// is handed out stays valid until it expires, so none is issued while the member or git has one.
bool needs_certificate(View& view, Plan& plan, InviteState& state) {
  const EarlierManifests& earlier = state.earlier;
  const Time now = view.server_time(k_control_plane);
  const std::string& endpoint = state.control_plane_endpoint;
  if (!state.renews && earlier.deployment &&
      !serves(*earlier.deployment, state.identity.attachment)) {
    plan.failures.push_back(
        state.refusal("the folder holds its invitation to another control plane",
                      "choose another folder, or add --renew to replace that invitation"));
    return false;
  }
  if (!state.renews && earlier.secret && serves(*earlier.secret, state.identity.attachment)) {
    const auto stored = Agent{.kubeconfig_key = k_agent_kubeconfig}.connection_in(*earlier.secret);
    if (const auto held =
            stored ? usable_credentials(*earlier.secret, state.name(), *stored, now) : stored) {
      Connection route = endpoint.empty() ? *held : state.route;
      route.client_certificate = held->client_certificate;
      route.client_key = held->client_key;
      hand_out(state, route);
      return false;
    }
  }
  const bool is_sealed = earlier.deployment && !earlier.secret && state.recorded &&
                         state.recorded->expires > std::optional(now);
  if (state.renews || (!state.identity.cluster && !is_sealed)) {
    if (earlier.is_secret_file_sealed && !state.renews) {
      plan.failures.push_back(state.refusal(
          "it needs a new certificate, and the Secret's file in the folder has been encrypted",
          "add --renew to overwrite that file, and encrypt it again"));
    }
    return true;
  }
  check_earlier_secret(plan, state);
  return false;
}

/// The image stays as it is in the folder, so that a rerun upgrades no agent by accident.
Required<std::string> invited_image(View& view, const InviteState& state) {
  const auto& deployment = state.earlier.deployment;
  if (state.changes.image) {
    return *state.changes.image;
  }
  if (const auto agent = deployment ? read_agent(*deployment) : std::nullopt) {
    return text_at(at(deployment->json(), "spec.template.spec.containers")[agent->container],
                   "image");
  }
  return default_agent_image(view);
}

Plan check_invitation(View& view, InviteState state) {
  Plan plan;
  Plan of_route;
  const auto image = invited_image(view, state);
  const auto route =
      choose_agent_route(view, of_route, state.control_plane, state.control_plane_endpoint);
  if (state.agent.rotates_certificate) {
    check_self_renewal(view, plan, state);
  }
  const auto route_notes = std::exchange(of_route.notes, {});
  const bool is_free = check_invited_name(view, plan, state);
  if (!is_free || !route || image.is_unknown() || view.has_pending_reads()) {
    plan.notes.clear();
    if (is_free && image.is_unknown()) {
      plan.require(image.unknown());
    }
    return is_free ? plan.merge(std::move(of_route)) : plan;
  }
  state.route = *route;
  state.agent.image = *image;
  ClusterRegisterOptions& options = state.cluster_options;
  if (!options.labels.empty()) {
    options.annotations[k_labelled_annotation] = "true";
  }
  Invitation& result = *state.result = {.attachment = state.identity.attachment,
                                        .is_attached = state.identity.cluster.has_value(),
                                        .image = *image,
                                        .record = state.recorded.value_or(InvitationRecord())};
  result.record.image = *image;
  result.record.rotates_certificate = state.agent.rotates_certificate;
  result.record.labels = options.labels;
  result.record.annotations = cluster_annotations(options);
  auto manifests =
      invitation_manifests(state, result.attachment, result.record, state.kubectl_image);
  if (!manifests) {
    return Plan::failing(manifests.error());
  }
  result.manifests = std::move(*manifests);
  if (state.identity.cluster) {
    check_cluster_changes(view, plan, state);
  }
  const auto add = [&](std::string title, Plan (*reconcile)(View&, const InviteState&),
                       Duration limit) {
    plan.next_phases.push_back({.title = std::move(title),
                                .reconcile = [=](View& next) { return reconcile(next, state); },
                                .limit = limit,
                                .undo = roll_back(options.member, state.identity)});
  };
  add("Giving the agent of " + state.name() + " its permissions", grant_invited_access,
      k_invite_phase_timeout);
  if (needs_certificate(view, plan, state)) {
    plan.notes.insert(plan.notes.end(), route_notes.begin(), route_notes.end());
    add("Obtaining the agent's certificate", obtain_invited_certificate, state.wait);
  }
  add("Recording the invitation", record_invitation, k_invite_phase_timeout);
  return plan;
}

}  // namespace

Result<Job> invite_job(const InviteRequest& request, Invitation& invitation) {
  const std::string& name = request.cluster_options.name;
  return make_csr_request(name + "-", k_agent_user_prefix + name, request.certificate_life,
                          "the agent's certificate")
      .map([&](const CsrRequest& certificate) {
        const InviteState state{request, certificate, &invitation};
        return Job{name,
                   {{.title = "Checking the name " + name + " on the control plane",
                     .reconcile = [state](View& view) { return check_invitation(view, state); },
                     .limit = k_invite_phase_timeout}}};
      });
}

Job undo_invite_job(const Invitation& invitation, const std::vector<Step>& steps) {
  const std::string& name = invitation.attachment.cluster;
  return {name, roll_back({name}, {invitation.attachment})(steps)};
}

}  // namespace core
