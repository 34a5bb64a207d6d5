#include "core/operations/detach/find_owned.hpp"

#include <algorithm>

#include "core/helper/hints.hpp"
#include "core/membership/credentials.hpp"
#include "core/operations/detach/attribution.hpp"
#include "core/operations/detach/delete_credentials.hpp"
#include "kubeio/base/text.hpp"
#include "kubeio/kubeconfig/kubeconfig.hpp"

namespace core {
namespace {

Objects list_or_require(View& view, Plan& plan, const Site& site, const Query& query) {
  const auto objects = view.list(site, query, Keep::once);
  if (objects.is_unknown()) {
    plan.require(objects.unknown());
    return {};
  }
  return *objects;
}

/// Adds the objects of these types, in any namespace, whose attachments annotation lists the
/// attachment. Returns whether there are any.
bool add_marked(View& view, Plan& plan, Holdings& holdings,
                const std::vector<ResourceType>& types) {
  // On a member, an object that karmadactl or karmada-agent created may have the annotation without
  // the deployed-by label, so the list cannot be filtered by label.
  const char* selector = holdings.site == k_hub ? k_deployed_by_label : "";
  bool found = false;
  for (const ResourceType& type : types) {
    for (const Object& object :
         list_or_require(view, plan, holdings.site,
                         {.type = type, .label_selector = selector, .metadata_only = true})) {
      if (serves(object, holdings.attachment)) {
        holdings.add(object.ref(type));
        found = true;
      }
    }
  }
  return found;
}

/// Adds objects whose names are derived from the cluster's. Returns whether a newly added one
/// exists and belongs to this attachment.
bool add_named(View& view, Plan& plan, Holdings& holdings, const std::vector<ObjectRef>& refs) {
  bool found = false;
  for (const ObjectRef& ref : refs) {
    const auto seen = view.get(holdings.site, ref, Keep::once);
    if (seen.is_unknown()) {
      plan.require(seen.unknown());
    }
    const bool is_new = holdings.add(ref);
    found = found ||
            (is_new && seen.is_present() && fate_of(*seen, holdings.attachment) != Fate::leave);
  }
  return found;
}

/// Adds an agent's ServiceAccount, Secret, RBAC objects and namespace, but not its Deployment. An
/// object that one of the `staying` agents also uses is marked as in use.
void add_agent_parts(Holdings& holdings, const std::string& ns, const std::string& account,
                     const std::string& secret, const std::vector<Agent>& staying) {
  const auto user = [&](const std::function<bool(const Agent&)>& uses) {
    const auto found = std::find_if(staying.begin(), staying.end(), uses);
    return found == staying.end()
               ? std::string()
               : describe(found->deployment.ref(kinds::k_deployment)) + " needs it";
  };
  if (!account.empty() && account != "default") {
    holdings.add({kinds::k_service_account, ns, account}, user([&](const Agent& other) {
                   return other.deployment.ns() == ns && other.account == account;
                 }));
  }
  if (!secret.empty()) {
    holdings.add({kinds::k_secret, ns, secret}, user([&](const Agent& other) {
                   return other.deployment.ns() == ns && other.kubeconfig_secret == secret;
                 }));
  }
  const auto any = user([](const Agent&) { return true; });
  holdings.add({kinds::k_cluster_role_binding, "", k_agent_name}, any);
  holdings.add({kinds::k_cluster_role, "", k_agent_name}, any);
  holdings.add({kinds::k_namespace, "", ns});
}

bool is_removable(const Agent& agent, const Departure& departure) {
  return maker_of(agent.deployment) != Maker::other || departure.deletes_unlabeled_agent;
}

std::optional<kubeio::KubeContext> kubeconfig_in(View& view, const Site& member,
                                                 const ObjectRef& ref, const std::string& key,
                                                 const std::string& context) {
  const auto secret = view.get(member, ref, Keep::once);
  if (!secret.is_present()) {
    return std::nullopt;
  }
  const auto parsed = kubeio::parse_stored_kubeconfig(secret->secret_data(key), context);
  return parsed ? std::optional(*parsed) : std::nullopt;
}

/// Finds the objects of an agent whose Deployment is gone. `karmadactl register` annotates nothing,
/// so only the kubeconfig in the agent's Secret can show which control plane they belong to.
bool trace_bare_parts(View& view, Plan& plan, Departure& departure,
                      const std::vector<Agent>& staying) {
  const ObjectRef secret = departure.borrowed.value_or(
      ObjectRef{kinds::k_secret, departure.agent_namespace, k_agent_kubeconfig});
  const auto seen = view.get(*departure.reach, secret, Keep::once);
  if (seen.is_unknown()) {
    plan.require(seen.unknown());
    return false;
  }
  const Agent former{.deployment = Object(Json{{"metadata", {{"namespace", secret.ns}}}}),
                     .kubeconfig_secret = secret.name,
                     .kubeconfig_key = k_agent_kubeconfig,
                     .context = agent_context(departure.name)};
  const bool has_name =
      kubeconfig_in(view, *departure.reach, secret, former.kubeconfig_key, former.context)
          .has_value();
  const auto whose =
      has_name ? attribute_agents(view, plan, departure, {former}).front() : Attribution::anothers;
  if (whose == Attribution::unproven) {
    departure.unproven.push_back(secret);
  }
  const bool found =
      whose == Attribution::ours && fate_of(*seen, departure.attachment) != Fate::leave;
  if (found || (departure.cluster && seen.is_absent())) {
    add_agent_parts(departure.on_member, secret.ns, k_agent_account, secret.name, staying);
  }
  return found;
}

/// Keeps the ServiceAccounts and RBAC objects for this cluster name in `ns`, because another
/// control plane may use them although no attachments annotation says so.
void protect_accounts(View& view, Departure& departure, const std::string& ns,
                      const std::string& why) {
  const CredentialRefs refs(departure.name, ns);
  departure.shares_member = true;
  for (const ObjectRef& ref : {refs.binding, refs.role, refs.account, refs.token, refs.impersonator,
                               refs.impersonator_token}) {
    if (view.get(*departure.reach, ref, Keep::once).is_present()) {
      departure.on_member.add(ref, why);
    }
  }
}

/// Fills in `agents`, and returns every agent on the member that this detach does not delete.
std::vector<Agent> sort_agents(View& view, Plan& plan, Departure& departure) {
  std::vector<Agent> namesakes;
  std::vector<Agent> staying;
  for (const Object& deployment :
       list_or_require(view, plan, *departure.reach, {kinds::k_deployment})) {
    if (const auto agent = read_agent(deployment)) {
      (agent->cluster == departure.name ? namesakes : staying).push_back(*agent);
    }
  }
  const auto attributions = attribute_agents(view, plan, departure, namesakes);
  for (std::size_t i = 0; i < namesakes.size(); ++i) {
    const Agent& agent = namesakes[i];
    const ObjectRef ref = agent.deployment.ref(kinds::k_deployment);
    if (attributions[i] == Attribution::ours) {
      departure.agents.push_back(agent);
    } else {
      protect_accounts(view, departure, agent.cluster_namespace,
                       describe(ref) + " may use it for another control plane");
    }
    if (attributions[i] == Attribution::unproven) {
      departure.unproven.push_back(ref);
    }
    if (attributions[i] != Attribution::ours || !is_removable(agent, departure)) {
      staying.push_back(agent);
    }
  }
  return staying;
}

/// Adds the ServiceAccount, token Secret, ClusterRole and ClusterRoleBinding that are named after
/// the cluster. Those that do not list this attachment are deleted only if this control plane can
/// be shown to use them.
bool trace_accounts(View& view, Plan& plan, Departure& departure, bool has_agent) {
  const CredentialRefs refs(departure.name, departure.cluster_namespace);
  const std::vector<ObjectRef> named = {refs.binding, refs.role, refs.account, refs.token};
  const auto is_unmarked = [&](const ObjectRef& ref) {
    const auto seen = view.get(*departure.reach, ref, Keep::once);
    return seen.is_present() && !seen->is_terminating() &&
           (recorded_attachments(*seen).empty() || lists_unrecorded(*seen)) &&
           !serves(*seen, departure.attachment) &&
           (maker_of(*seen) != Maker::other || (ref.ns.empty() && !departure.cluster));
  };
  std::vector<ObjectRef> unmarked;
  std::copy_if(named.begin(), named.end(), std::back_inserter(unmarked), is_unmarked);
  // An agent creates these objects, so they belong to the agent that was found. If there is a
  // Cluster, its stored token decides instead.
  const bool is_agents = has_agent && !departure.cluster;
  if (!unmarked.empty() && !is_agents && !uses_named_accounts(view, plan, departure)) {
    departure.unproven.insert(departure.unproven.end(), unmarked.begin(), unmarked.end());
    departure.attachment.unrecorded = departure.on_member.attachment.unrecorded = false;
    departure.shares_member = true;
    for (const ObjectRef& ref : unmarked) {
      departure.on_member.add(ref, "nothing shows that it belongs to this control plane");
    }
    for (const ObjectRef& ref : {refs.impersonator, refs.impersonator_token}) {
      departure.on_member.add(ref, "another control plane may use it");
    }
  }
  return add_named(view, plan, departure.on_member, named);
}

bool trace_agents(View& view, Plan& plan, Departure& departure) {
  const std::vector<Agent> staying = sort_agents(view, plan, departure);
  if (departure.mode == SyncMode::push) {
    return !departure.agents.empty();
  }
  for (const Agent& agent : departure.agents) {
    const ObjectRef ref = agent.deployment.ref(kinds::k_deployment);
    if (is_removable(agent, departure)) {
      plan.notes.push_back({Note::Kind::deleting, departure.name, describe(ref), "the agent"});
      add_agent_parts(departure.on_member, ref.ns, agent.account, agent.kubeconfig_secret, staying);
    } else {
      plan.notes.push_back({Note::Kind::kept, departure.name, describe(ref),
                            "another tool deployed this agent, so the agent and the objects that "
                            "it needs are kept; it may register the cluster again",
                            "stop it with the tool that deployed it, or run again with "
                            "--delete-unlabeled-agent, or: " +
                                hints::kubectl(departure.name, "delete", ref)});
    }
  }
  const bool found = !departure.agents.empty() || trace_bare_parts(view, plan, departure, staying);
  // Mark the objects that a remaining agent uses as in use now. Otherwise `add_marked` would add
  // them for deletion.
  for (const Agent& agent : staying) {
    Holdings parts;
    add_agent_parts(parts, agent.deployment.ns(), agent.account, agent.kubeconfig_secret, staying);
    for (const Holding& part : parts.items) {
      const auto seen = view.get(*departure.reach, part.ref, Keep::once);
      if (seen.is_present() && serves(*seen, departure.attachment)) {
        departure.on_member.add(part.ref, part.in_use);
      }
    }
  }
  return found;
}

/// Adds the impersonator's ServiceAccount and token Secret and their namespace, and sets
/// `shares_member`. karmadactl and karmada-agent share the impersonator between attachments without
/// recording that. The only sign is another cluster's ServiceAccount in the same namespace.
void trace_shared(View& view, Plan& plan, Departure& departure, bool is_attached) {
  const CredentialRefs refs(departure.name, departure.cluster_namespace);
  const Site& member = *departure.reach;
  std::string neighbour;
  for (const Object& binding :
       list_or_require(view, plan, member, {.type = kinds::k_cluster_role_binding})) {
    const bool is_own = binding.name() == refs.binding.name;
    if (!binding.name().starts_with(k_account_role_prefix) ||
        (is_own && fate_of(binding, departure.attachment) == Fate::remove)) {
      continue;
    }
    departure.shares_member =
        departure.shares_member || !is_own || maker_of(binding) != Maker::other;
    for (const Json* subject : kubeio::items_at(binding.json(), "subjects")) {
      if (!is_own && kubeio::text_at(*subject, "namespace") == departure.cluster_namespace) {
        neighbour = "the attachment with the ServiceAccount " + kubeio::text_at(*subject, "name") +
                    " uses it too";
      }
    }
  }
  for (const ObjectRef& ref : {refs.impersonator, refs.impersonator_token,
                               ObjectRef{kinds::k_namespace, "", departure.cluster_namespace}}) {
    const auto seen = view.get(member, ref, Keep::once);
    if (is_attached || (seen.is_present() && serves(*seen, departure.attachment))) {
      departure.on_member.add(ref, ref.type == kinds::k_namespace ? "" : neighbour);
    }
  }
}

}  // namespace

bool trace_member(View& view, Plan& plan, Departure& departure) {
  departure.on_member = {departure.reach.value_or(Site{departure.name}), departure.attachment};
  if (!departure.reach) {
    return false;
  }
  const bool has_agent = trace_agents(view, plan, departure);
  if (!departure.cluster && !departure.agents.empty()) {
    departure.cluster_namespace = departure.agents.front().cluster_namespace;
  }
  const bool has_named = trace_accounts(view, plan, departure, has_agent);
  trace_shared(view, plan, departure, departure.cluster || has_named || has_agent);
  const bool has_marked =
      add_marked(view, plan, departure.on_member,
                 {kinds::k_cluster_role_binding, kinds::k_cluster_role, kinds::k_service_account,
                  kinds::k_secret, kinds::k_namespace});
  return has_named || has_agent || has_marked;
}

bool trace_hub(View& view, Plan& plan, Departure& departure) {
  const auto& name = departure.name;
  Holdings& holdings = departure.on_hub = {k_hub, departure.attachment};
  if (departure.borrowed) {
    return false;  // The agent's credentials can neither read nor delete these objects.
  }
  const CredentialRefs refs(name, departure.cluster_namespace);
  bool found = add_named(view, plan, holdings, {refs.stored, refs.stored_impersonator});
  if (departure.mode == SyncMode::pull) {
    std::vector<ObjectRef> grants = {agent_role(name).ref()};
    for (const Need& need : agent_grants(name, departure.cluster_namespace)) {
      grants.push_back(need.ref());
    }
    found = add_named(view, plan, holdings, grants) || found;
  }
  // These searches only find objects in unusual places. A detach works without them, so their
  // failures go to a plan that is discarded.
  Plan searches;
  found = add_marked(view, searches, holdings, {kinds::k_secret, kinds::k_namespace}) || found;
  if (departure.mode == SyncMode::pull) {
    found = add_marked(view, searches, holdings, {kinds::k_role, kinds::k_role_binding}) || found;
    found = !remove_agent_records(view, departure).steps.empty() || found;
  }
  const auto mark = view.get(
      k_hub, departure.mode == SyncMode::pull ? agent_role(name).ref() : refs.stored, Keep::once);
  departure.is_recorded = mark.is_present() && serves(*mark, departure.attachment);
  // The execution namespace is deleted with the Cluster, whatever it contains.
  holdings = holdings.only([&](const ObjectRef& ref) {
    return ref != ObjectRef{kinds::k_namespace, "", execution_namespace(name)};
  });
  return found;
}

std::optional<AgentCredentials> borrow_credentials(View& view, Plan& plan,
                                                   const DetachRequest& request) {
  const Site& member = *request.member;
  const auto& cluster = request.name;
  std::vector<Agent> candidates;
  for (const Object& deployment : list_or_require(view, plan, member, {kinds::k_deployment})) {
    if (const auto agent = read_agent(deployment); agent && agent->cluster == cluster) {
      candidates.push_back(*agent);
    }
  }
  if (candidates.empty()) {
    // An interrupted run may have deleted the agent's Deployment and left its Secret.
    for (const Object& secret :
         list_or_require(view, plan, member,
                         {.type = kinds::k_secret,
                         .field_selector = std::string("metadata.name=") + k_agent_kubeconfig})) {
      candidates.push_back({.deployment = secret,
                            .kubeconfig_secret = secret.name(),
                            .kubeconfig_key = k_agent_kubeconfig,
                            .context = agent_context(cluster)});
    }
  }
  std::vector<AgentCredentials> found;
  for (const Agent& agent : candidates) {
    const ObjectRef ref{kinds::k_secret, agent.deployment.ns(), agent.kubeconfig_secret};
    if (const auto context =
            kubeconfig_in(view, member, ref, agent.kubeconfig_key, agent.context)) {
      found.push_back({ref, context->connection});
    }
  }
  if (found.size() == 1) {
    return found.front();
  }
  if (!plan.is_settled()) {
    return std::nullopt;
  }
  const auto binding =
      view.get(member, CredentialRefs(cluster, request.cluster_namespace).binding, Keep::once);
  if (candidates.empty() && binding.is_present()) {
    plan.failures.push_back({.kind = ErrorKind::refused,
                             .cluster = cluster,
                             .cause = "it looks like a push member, since it has Karmada's "
                                      "ServiceAccount but no agent; nothing was changed",
                             .next = request.other_command});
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
