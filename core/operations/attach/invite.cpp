#include "core/operations/attach/invite.hpp"

#include <algorithm>

#include "core/engine/plan/steps.hpp"
#include "core/helper/hints.hpp"
#include "core/helper/member_client.hpp"
#include "core/helper/object_edit.hpp"
#include "core/helper/rbac.hpp"
#include "core/membership/agent_image.hpp"
#include "core/membership/agent_route.hpp"
#include "core/membership/credentials.hpp"
#include "core/membership/owned_objects.hpp"
#include "core/membership/preflight.hpp"
#include "core/operations/attach/agent_access.hpp"
#include "core/operations/attach/agent_install.hpp"
#include "core/operations/attach/rollback.hpp"
#include "kubeio/base/text.hpp"

// The phases of `invite`. The first one decides everything, and adds the others.
// 1. `check_invitation`: checks the name, chooses the image and the address, builds the manifests.
// 2. `grant_invited_access`: creates the agent's roles.
// 3. `obtain_invited_certificate`, if a certificate is needed.
// 4. `record_invitation`: records the certificate and the labels, and updates an existing Cluster.
namespace core {
namespace {

constexpr Duration k_invite_phase_timeout = 30s;

struct InviteState : InviteRequest {
  CsrRequest certificate;
  Invitation* result = nullptr;
  MemberIdentity identity;
  std::optional<InvitationRecord> recorded;  ///< The record before this run.
  Connection route;                          ///< For a new certificate's kubeconfig.

  [[nodiscard]] const std::string& name() const { return cluster_options.name; }
  [[nodiscard]] ObjectRef lease() const {
    return {kinds::k_lease, k_system_namespace, agent_lease_name(name())};
  }
  [[nodiscard]] Error refusal(std::string cause, Hint next) const {
    return {ErrorKind::refused, name(), "", std::move(cause), std::move(next)};
  }
};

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

/// The rule that the labelling Job needs. The agent may delete and create its Cluster anyway.
Json labelling_rule(const std::string& name) {
  const PolicyRule patching{kinds::k_cluster.group(), {"clusters"}, {"patch"}, {name}};
  return at(role("", "", {patching}).json(), "rules").front();
}

bool has_labelling_rule(const Object& agents_role, const std::string& name) {
  const auto rules = items_at(agents_role.json(), "rules");
  return std::any_of(rules.begin(), rules.end(),
                     [wanted = labelling_rule(name)](const Json* rule) { return *rule == wanted; });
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

/// Refuses a name that has no Cluster, if a former member has left something that the new agent
/// would receive, or roles that its certificate still has.
void check_former_member(View& view, Plan& plan, const InviteState& state, bool has_role) {
  const CredentialRefs refs(state.name(), state.cluster_options.ns);
  const auto works = view.list(
      k_control_plane,
      {.type = kinds::k_work, .ns = execution_namespace(state.name()), .metadata_only = true},
      ReadMode::once);
  const auto token = view.get(k_control_plane, refs.stored, ReadMode::once);
  const auto impersonator = view.get(k_control_plane, refs.stored_impersonator, ReadMode::once);
  const auto lease = view.get(k_control_plane, state.lease(), ReadMode::once);
  if (const Unknown* unknown = first_unknown(works, token, impersonator, lease)) {
    plan.require(*unknown);
    return;
  }
  // An invited agent stores its tokens just before it creates the Cluster, and its Lease after.
  const bool has_traces = state.recorded
                              ? lease.is_present()
                              : has_role || token.is_present() || impersonator.is_present();
  if (has_traces || !works->empty()) {
    plan.failures.push_back(state.refusal(
        "no Cluster has this name, but the roles, tokens or Works of another member of this name "
        "are on the control plane",
        "choose another name, or remove them: " +
            hints::detach_without_member(state.name(), SyncMode::pull)));
  }
}

/// Checks the Cluster that has the name, and takes from it the settings that the user left out and
/// that karmada-agent would otherwise fail to start with.
void check_attached_member(Plan& plan, InviteState& state, const Cluster& cluster) {
  const std::string& name = state.name();
  if (cluster.mode == SyncMode::push) {
    plan.failures.push_back(
        state.refusal("it is a push member, and its invitation could read that member's token",
                      "choose another name; or, to change its mode, first run: " +
                          hints::detach_without_member(name, cluster.mode, {"--keep-workloads"})));
  } else if (cluster.object.is_terminating()) {
    plan.failures.push_back(
        state.refusal("its Cluster is being deleted",
                      "finish that first: " + hints::detach_without_member(name, cluster.mode)));
  } else if (!state.recorded && !state.renews) {
    plan.failures.push_back(state.refusal(
        "it is a pull member that was not invited, and an invitation would let its holder act as "
        "that member",
        "choose another name; or, if the manifests are for that same cluster, add --renew"));
  }
  ClusterRegisterOptions& options = state.cluster_options;
  const std::string& proxy_url = cluster.object.text("spec.proxyURL");
  const auto& secret = cluster.secret ? cluster.secret : cluster.impersonator_secret;
  options.ns = state.changes.cluster_namespace.value_or(secret ? secret->ns : options.ns);
  options.api_endpoint = state.changes.api_endpoint.value_or(cluster.api_endpoint);
  options.proxy_url = state.changes.proxy_url.value_or(proxy_url);
  options.tls_server_name = cluster.object.annotation(k_tls_server_name_annotation);
  state.identity.member_id = cluster.id;
  state.identity.cluster = cluster;
}

/// The fields that `after` changes, and that karmada-agent may have a flag for. An agent without
/// the flag for the provider, region or zones accepts any value, so these may be set once.
std::vector<std::string> contradicted_fields(const Json& before, const Json& after) {
  std::vector<std::string> fields;
  for (const auto& [field, may_be_set] : {std::pair{"spec.apiEndpoint", false},
                                          {"spec.proxyURL", false},
                                          {"spec.secretRef", true},
                                          {"spec.impersonatorSecretRef", true},
                                          {"spec.provider", true},
                                          {"spec.region", true},
                                          {"spec.zones", true}}) {
    if (at(before, field) != at(after, field) && !(may_be_set && at(before, field).is_null())) {
      fields.emplace_back(field);
    }
  }
  return fields;
}

/// karmada-agent exits at its start if its flags contradict its Cluster, which it may not update.
/// This command cannot change those flags, so only the user knows when the Cluster may change.
void check_cluster_changes(View& view, Plan& plan, const InviteState& state) {
  Plan update = ensure_cluster(view, state.cluster_options, state.identity);
  const Json& before = state.identity.cluster->object.json();
  Json after = before;
  for (const Step& step : std::exchange(update.steps, {})) {
    after.merge_patch(step.write.body.json());
  }
  plan.merge(std::move(update));
  const auto fields = contradicted_fields(before, after);
  if (fields.empty()) {
    return;
  }
  const std::string risk = "with a change to its Cluster's " + kubeio::join(fields, ", ") +
                           ", Karmada's agent cannot restart until it has the new manifests";
  if (state.updates_cluster) {
    plan.notes.push_back(
        {Note::Kind::warning, state.name(), "", risk, "apply them on the member now"});
  } else {
    plan.failures.push_back(state.refusal(
        risk, "add --update-cluster when the manifests can be applied on the member at once"));
  }
}

/// Reads the Cluster and the earlier invitation into `state`. Returns false while that is not done.
bool check_invited_name(View& view, Plan& plan, InviteState& state) {
  const auto id = cluster_id(view, k_control_plane);
  const auto clusters = view.list(k_control_plane, {kinds::k_cluster}, ReadMode::once);
  const auto seen = view.get(k_control_plane, agent_role(state.name()).ref(), ReadMode::once);
  if (const Unknown* unknown = first_unknown(clusters, id, seen)) {
    plan.require(explain_control_plane_failure(*unknown));
    return false;
  }
  state.identity.attachment = {*id, state.name()};
  state.recorded = seen.is_present() ? read_invitation(*seen) : std::nullopt;
  check_agent_name(plan, state.name());
  const auto own = std::find_if(clusters->begin(), clusters->end(),
                                [&](const Object& one) { return one.name() == state.name(); });
  if (own != clusters->end()) {
    check_attached_member(plan, state, read_cluster(*own));
    // This run labels the Cluster itself, so an agent that has no Job gets none, nor its rule.
    if (!seen.is_present() || !has_labelling_rule(*seen, state.name())) {
      state.kubectl_image.clear();
    }
  } else {
    check_former_member(view, plan, state, seen.is_present());
  }
  check_stored_secrets(view, plan, state.cluster_options, *clusters);
  check_agent_access(view, plan, state.cluster_options,
                     {{"create", {kinds::k_csr}}, {"list", {kinds::k_csr}}});
  if (state.cluster_options.proxy_url.find('@') != std::string::npos) {
    plan.failures.push_back(
        kubeio::usage_error("the member's proxy has a password, which would be in the agent's "
                            "Deployment, and so in git",
                            "give --proxy-server-address a URL without one"));
  }
  return plan.is_settled();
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
