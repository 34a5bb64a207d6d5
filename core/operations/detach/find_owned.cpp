#include "core/operations/detach/find_owned.hpp"

#include <algorithm>
#include <functional>
#include <iterator>

#include "core/helper/hints.hpp"
#include "core/membership/credentials.hpp"
#include "core/membership/gitops.hpp"
#include "core/membership/invitation.hpp"
#include "core/operations/detach/attribution.hpp"
#include "core/operations/detach/delete_credentials.hpp"

namespace core {
namespace {

Objects list_or_require(View& view, Plan& plan, const Endpoint& endpoint, const Query& query) {
  const auto objects = view.list(endpoint, query, ReadMode::once);
  if (objects.is_unknown()) {
    plan.require(objects.unknown());
    return {};
  }
  return *objects;
}

/// Adds the objects of these types, in any namespace, whose attachments annotation lists the
/// attachment. Returns whether there are any.
bool add_annotated(View& view, Plan& plan, OwnedObjects& owned,
                   const std::vector<ResourceType>& types) {
  // On a member, an object that karmadactl or karmada-agent created may have the annotation without
  // the deployed-by label, so the list cannot be filtered by label.
  bool found = false;
  for (const ResourceType& type : types) {
    const bool has_label = owned.endpoint == k_control_plane || type == kinds::k_job;
    const char* selector = has_label ? k_deployed_by_label : "";
    for (const Object& object :
         list_or_require(view, plan, owned.endpoint,
                         {.type = type, .label_selector = selector, .metadata_only = true})) {
      if (serves(object, owned.attachment)) {
        owned.add(object.ref(type));
        found = true;
      }
    }
  }
  return found;
}

/// Adds objects whose names are derived from the cluster's. Returns whether a newly added one
/// exists and belongs to this attachment.
bool add_named(View& view, Plan& plan, OwnedObjects& owned, const std::vector<ObjectRef>& refs) {
  bool found = false;
  for (const ObjectRef& ref : refs) {
    const auto seen = view.get(owned.endpoint, ref, ReadMode::once);
    if (seen.is_unknown()) {
      plan.require(seen.unknown());
    }
    const bool is_new = owned.add(ref);
    found = found || (is_new && seen.is_present() &&
                      disposition_of(*seen, owned.attachment) != Disposition::leave);
  }
  return found;
}

/// Adds an agent's ServiceAccount, Secret, RBAC objects and namespace, but not its Deployment. An
/// object that one of the `staying` agents also uses is marked as in use.
void add_agent_objects(OwnedObjects& owned, const Agent& agent, const std::vector<Agent>& staying) {
  const std::string& ns = agent.deployment.ns();
  const auto user = [&](const std::function<bool(const Agent&)>& uses) {
    const auto found = std::find_if(staying.begin(), staying.end(), uses);
    return found == staying.end()
               ? std::string()
               : describe(found->deployment.ref(kinds::k_deployment)) + " needs it";
  };
  if (!agent.account.empty() && agent.account != "default") {
    owned.add({kinds::k_service_account, ns, agent.account}, user([&](const Agent& other) {
                return other.deployment.ns() == ns && other.account == agent.account;
              }));
  }
  if (!agent.kubeconfig_secret.empty()) {
    owned.add(agent.secret_ref(),
              user([&](const Agent& other) { return other.secret_ref() == agent.secret_ref(); }));
  }
  const auto any = user([](const Agent&) { return true; });
  owned.add({kinds::k_cluster_role_binding, "", k_agent_name}, any);
  owned.add({kinds::k_cluster_role, "", k_agent_name}, any);
  owned.add({kinds::k_namespace, "", ns});
}

/// A placeholder for an agent whose Deployment is gone, and whose kubeconfig was in `secret`.
Agent agent_without_deployment(const ObjectRef& secret, const std::string& cluster) {
  return {.deployment = Object(Json{{"metadata", {{"namespace", secret.ns}}}}),
          .account = k_agent_account,
          .kubeconfig_secret = secret.name,
          .kubeconfig_key = k_agent_kubeconfig,
          .context = agent_context(cluster)};
}

/// Finds the objects of an agent whose Deployment is gone. `karmadactl register` annotates nothing,
/// so only the kubeconfig in the agent's Secret can show which control plane they belong to.
bool find_orphaned_agent_objects(View& view, Plan& plan, DetachState& state,
                                 const std::vector<Agent>& staying) {
  const ObjectRef secret = state.agent_credentials.value_or(
      ObjectRef{kinds::k_secret, state.agent_namespace, k_agent_kubeconfig});
  const auto seen = view.get(*state.reachable_member, secret, ReadMode::once);
  if (seen.is_unknown()) {
    plan.require(seen.unknown());
    return false;
  }
  const Agent former = agent_without_deployment(secret, state.name);
  const bool has_name = former.connection_in(seen).has_value();
  const auto whose = has_name ? attribute_agents(view, plan, state, {former}).front()
                              : Attribution::other_attachment;
  if (whose == Attribution::unproven) {
    state.unproven.push_back(secret);
  }
  const bool found =
      whose == Attribution::ours && disposition_of(*seen, state.attachment) != Disposition::leave;
  if (found || (state.cluster && seen.is_absent())) {
    add_agent_objects(state.on_member, former, staying);
  }
  return found;
}

/// Keeps the ServiceAccounts and RBAC objects for this cluster name in `ns`, because another
/// control plane may use them although no attachments annotation says so.
void protect_accounts(View& view, DetachState& state, const std::string& ns,
                      const std::string& why) {
  const CredentialRefs refs(state.name, ns);
  state.shares_member = true;
  for (const ObjectRef& ref : {refs.binding, refs.role, refs.account, refs.token, refs.impersonator,
                               refs.impersonator_token}) {
    if (view.get(*state.reachable_member, ref, ReadMode::once).is_present()) {
      state.on_member.add(ref, why);
    }
  }
}

/// Fills in `agents`, and returns every agent on the member that this detach does not delete.
std::vector<Agent> classify_agents(View& view, Plan& plan, DetachState& state) {
  std::vector<Agent> same_name_agents;
  std::vector<Agent> staying;
  for (const Agent& agent :
       read_agents(list_or_require(view, plan, *state.reachable_member, {kinds::k_deployment}))) {
    (agent.cluster == state.name ? same_name_agents : staying).push_back(agent);
  }
  const auto attributions = attribute_agents(view, plan, state, same_name_agents);
  for (std::size_t i = 0; i < same_name_agents.size(); ++i) {
    const Agent& agent = same_name_agents[i];
    const ObjectRef ref = agent.deployment.ref(kinds::k_deployment);
    if (attributions[i] == Attribution::ours) {
      state.agents.push_back(agent);
    } else {
      protect_accounts(view, state, agent.cluster_namespace,
                       describe(ref) + " may use it for another control plane");
    }
    if (attributions[i] == Attribution::unproven) {
      state.unproven.push_back(ref);
    }
    if (attributions[i] != Attribution::ours || !state.may_delete(agent)) {
      staying.push_back(agent);
    }
  }
  return staying;
}

/// Adds the ServiceAccount, token Secret, ClusterRole and ClusterRoleBinding that are named after
/// the cluster. Those that do not list this attachment are deleted only if this control plane can
/// be shown to use them.
bool find_named_accounts(View& view, Plan& plan, DetachState& state, bool has_agent) {
  const CredentialRefs refs(state.name, state.cluster_namespace);
  const std::vector<ObjectRef> named = {refs.binding, refs.role, refs.account, refs.token};
  const auto is_unmarked = [&](const ObjectRef& ref) {
    const auto seen = view.get(*state.reachable_member, ref, ReadMode::once);
    if (!seen.is_present() || seen->is_terminating() || serves(*seen, state.attachment)) {
      return false;
    }
    const bool has_unknown_user = recorded_attachments(*seen).empty() || lists_unrecorded(*seen);
    const bool is_role_without_cluster = ref.ns.empty() && !state.cluster;
    return has_unknown_user && (creator_of(*seen) != Creator::other || is_role_without_cluster);
  };
  std::vector<ObjectRef> unmarked;
  std::copy_if(named.begin(), named.end(), std::back_inserter(unmarked), is_unmarked);
  // An agent creates these objects, so they belong to the agent that was found. If there is a
  // Cluster, its stored token decides instead.
  const bool is_agents = has_agent && !state.cluster;
  if (!unmarked.empty() && !is_agents && !uses_named_accounts(view, plan, state)) {
    state.unproven.insert(state.unproven.end(), unmarked.begin(), unmarked.end());
    state.attachment.unrecorded = state.on_member.attachment.unrecorded = false;
    state.shares_member = true;
    for (const ObjectRef& ref : unmarked) {
      state.on_member.add(ref, "nothing shows that it belongs to this control plane");
    }
    for (const ObjectRef& ref : {refs.impersonator, refs.impersonator_token}) {
      state.on_member.add(ref, "another control plane may use it");
    }
  }
  return add_named(view, plan, state.on_member, named);
}

bool find_agent_objects(View& view, Plan& plan, DetachState& state) {
  const std::vector<Agent> staying = classify_agents(view, plan, state);
  if (state.mode == SyncMode::push) {
    return !state.agents.empty();
  }
  for (const Agent& agent : state.agents) {
    const ObjectRef ref = agent.deployment.ref(kinds::k_deployment);
    warn_if_applied_from_git(plan, state.name, agent.deployment);
    if (state.may_delete(agent)) {
      plan.notes.push_back({Note::Kind::deleting, state.name, describe(ref), "the agent"});
      add_agent_objects(state.on_member, agent, staying);
    } else {
      plan.notes.push_back({Note::Kind::kept, state.name, describe(ref),
                            "another tool deployed this agent, so the agent and the objects that "
                            "it needs are kept; it may register the cluster again",
                            "stop it with the tool that deployed it, or run again with "
                            "--delete-unlabeled-agent, or: " +
                                hints::kubectl(state.name, "delete", ref)});
    }
  }
  const bool found =
      !state.agents.empty() || find_orphaned_agent_objects(view, plan, state, staying);
  // Mark the objects that a remaining agent uses as in use now. Otherwise `add_annotated` would add
  // them for deletion.
  for (const Agent& agent : staying) {
    OwnedObjects parts;
    add_agent_objects(parts, agent, staying);
    for (const OwnedObject& part : parts.items) {
      const auto seen = view.get(*state.reachable_member, part.ref, ReadMode::once);
      if (seen.is_present() && serves(*seen, state.attachment)) {
        state.on_member.add(part.ref, part.in_use);
      }
    }
  }
  return found;
}

/// Adds the impersonator's ServiceAccount and token Secret and their namespace, and sets
/// `shares_member`. karmadactl and karmada-agent share the impersonator between attachments without
/// recording that. The only sign is another cluster's ServiceAccount in the same namespace.
void find_shared_objects(View& view, Plan& plan, DetachState& state, bool is_attached) {
  const CredentialRefs refs(state.name, state.cluster_namespace);
  const Endpoint& member = *state.reachable_member;
  std::string neighbour;
  for (const Object& binding :
       list_or_require(view, plan, member, {.type = kinds::k_cluster_role_binding})) {
    const bool is_own = binding.name() == refs.binding.name;
    if (!binding.name().starts_with(k_account_role_prefix) ||
        (is_own && disposition_of(binding, state.attachment) == Disposition::remove)) {
      continue;
    }
    state.shares_member = state.shares_member || !is_own || creator_of(binding) != Creator::other;
    for (const Json* subject : items_at(binding.json(), "subjects")) {
      if (!is_own && text_at(*subject, "namespace") == state.cluster_namespace) {
        neighbour =
            "the attachment with the ServiceAccount " + text_at(*subject, "name") + " uses it too";
      }
    }
  }
  for (const ObjectRef& ref : {refs.impersonator, refs.impersonator_token,
                               ObjectRef{kinds::k_namespace, "", state.cluster_namespace}}) {
    const auto seen = view.get(member, ref, ReadMode::once);
    if (is_attached || (seen.is_present() && serves(*seen, state.attachment))) {
      state.on_member.add(ref, ref.type == kinds::k_namespace ? "" : neighbour);
    }
  }
}

}  // namespace

bool find_owned_on_member(View& view, Plan& plan, DetachState& state) {
  state.on_member = {state.reachable_member.value_or(Endpoint{state.name}), state.attachment};
  if (!state.reachable_member) {
    return false;
  }
  const bool has_agent = find_agent_objects(view, plan, state);
  if (!state.cluster && !state.agents.empty()) {
    state.cluster_namespace = state.agents.front().cluster_namespace;
  }
  const bool has_named = find_named_accounts(view, plan, state, has_agent);
  find_shared_objects(view, plan, state, state.cluster || has_named || has_agent);
  const bool has_marked =
      add_annotated(view, plan, state.on_member,
                    {kinds::k_cluster_role_binding, kinds::k_cluster_role, kinds::k_service_account,
                     kinds::k_secret, kinds::k_namespace});
  // An invitation's manifests may include a Job.
  const bool has_job =
      state.mode == SyncMode::pull && add_annotated(view, plan, state.on_member, {kinds::k_job});
  return has_named || has_agent || has_marked || has_job;
}

bool find_owned_on_control_plane(View& view, Plan& plan, DetachState& state) {
  const auto& name = state.name;
  OwnedObjects& owned = state.on_control_plane = {k_control_plane, state.attachment};
  if (state.agent_credentials) {
    return false;  // The agent's credentials can neither read nor delete these objects.
  }
  const CredentialRefs refs(name, state.cluster_namespace);
  bool found = add_named(view, plan, owned, {refs.stored, refs.stored_impersonator});
  if (state.mode == SyncMode::pull) {
    std::vector<ObjectRef> grants = {agent_role(name).ref()};
    for (const DesiredObject& desired : agent_grants(name, state.cluster_namespace)) {
      grants.push_back(desired.ref());
    }
    found = add_named(view, plan, owned, grants) || found;
  }
  // These searches only find objects in unusual places. A detach works without them, so their
  // failures go to a plan that is discarded.
  Plan searches;
  found = add_annotated(view, searches, owned, {kinds::k_secret, kinds::k_namespace}) || found;
  if (state.mode == SyncMode::pull) {
    found = add_annotated(view, searches, owned, {kinds::k_role, kinds::k_role_binding}) || found;
    found = !remove_agent_leases_and_csrs(view, state).steps.empty() || found;
  }
  const auto annotated =
      view.get(k_control_plane, state.mode == SyncMode::pull ? agent_role(name).ref() : refs.stored,
               ReadMode::once);
  state.is_recorded = annotated.is_present() && serves(*annotated, state.attachment);
  state.invitation = annotated.is_present() ? read_invitation(*annotated) : std::nullopt;
  state.is_invitation_unused =
      state.invitation && !state.cluster &&
      view.get(k_control_plane, {kinds::k_lease, k_system_namespace, agent_lease_name(name)},
               ReadMode::once)
          .is_absent() &&
      view.get(k_control_plane, refs.stored, ReadMode::once).is_absent();
  // The execution namespace is deleted with the Cluster, whatever it contains.
  owned = owned.only([&](const ObjectRef& ref) { return ref != execution_namespace_ref(name); });
  return found;
}

std::optional<AgentCredentials> find_agent_credentials(View& view, Plan& plan,
                                                       const DetachRequest& request) {
  const Endpoint& member = *request.member;
  const auto& cluster = request.name;
  auto candidates = read_agents(list_or_require(view, plan, member, {kinds::k_deployment}));
  std::erase_if(candidates, [&](const Agent& agent) { return agent.cluster != cluster; });
  if (candidates.empty()) {
    // An interrupted run may have deleted the agent's Deployment and left its Secret.
    for (const Object& secret :
         list_or_require(view, plan, member,
                         {.type = kinds::k_secret,
                         .field_selector = std::string("metadata.name=") + k_agent_kubeconfig})) {
      candidates.push_back(agent_without_deployment(secret.ref(kinds::k_secret), cluster));
    }
  }
  std::vector<AgentCredentials> found;
  for (const Agent& agent : candidates) {
    const ObjectRef ref = agent.secret_ref();
    if (const auto connection = agent.connection_in(view.get(member, ref, ReadMode::once))) {
      found.push_back({ref, *connection});
    }
  }
  if (found.size() == 1) {
    return found.front();
  }
  if (!plan.is_settled()) {
    return std::nullopt;
  }
  const auto binding =
      view.get(member, CredentialRefs(cluster, request.cluster_namespace).binding, ReadMode::once);
  if (candidates.empty() && binding.is_present()) {
    plan.failures.push_back(
        request.refusal("it looks like a push member, since it has Karmada's ServiceAccount but no "
                        "agent; nothing was changed",
                        request.other_command));
  } else if (!candidates.empty() || !request.ignore_not_found) {
    plan.failures.push_back(
        {.cluster = cluster,
         .cause = found.empty()
                      ? "the member has no agent for this cluster name with credentials for the "
                        "control plane"
                      : "the member has agents with this cluster name for several control planes",
         .next = "give the control plane's kubeconfig with --karmada-config FILE; or, to clean up "
                 "only the member: " +
                 hints::reset(cluster)});
  }
  return std::nullopt;
}

}  // namespace core
