#include "core/operations/detach/delete_credentials.hpp"

#include <utility>

#include "core/election/leases.hpp"
#include "core/engine/plan/steps.hpp"
#include "core/helper/rbac.hpp"
#include "core/membership/credentials.hpp"
#include "core/membership/tls_bootstrap.hpp"
#include "core/operations/detach/report.hpp"

namespace core {
namespace {

/// The member's objects that the stored token depends on, with the ClusterRoleBinding first. After
/// an interrupted `rotate` the stored token belongs to the temporary ServiceAccount, so its objects
/// are listed too. The first ClusterRoleBinding already owns those.
std::vector<ObjectRef> stored_token_objects(const DetachState& state) {
  const CredentialRefs refs(state.name, state.cluster_namespace);
  const TemporaryAccountRefs temporary(state.name, state.cluster_namespace, false);
  return {refs.binding,      refs.role,         refs.account,   refs.token,
          temporary.binding, temporary.account, temporary.token};
}

bool holds_agent_credentials(const DetachState& state, const ObjectRef& ref) {
  return state.agent_credentials &&
         (ref == *state.agent_credentials ||
          ref == ObjectRef{kinds::k_namespace, "", state.agent_credentials->ns});
}

std::vector<ObjectRef> agent_leases(const DetachState& state) {
  std::vector<ObjectRef> leases = {
      {kinds::k_lease, k_system_namespace, agent_lease_name(state.name)}};
  for (const Agent& agent : state.agents) {
    if (agent.lease_namespace != k_system_namespace) {
      leases.push_back({kinds::k_lease, agent.lease_namespace, agent_lease_name(state.name)});
    }
  }
  return leases;
}

/// Lists the agent's objects that remain on the control plane when the agent's credentials may not
/// delete them, as after `karmadactl register`.
Plan note_unrevoked(const DetachState& state) {
  std::vector<ObjectRef> left = agent_leases(state);
  left.push_back(agent_role(state.name).ref());
  for (const DesiredObject& desired : agent_grants(state.name, state.cluster_namespace)) {
    if (desired.body.ns() != execution_namespace(state.name)) {
      left.push_back(desired.ref());
    }
  }
  Plan plan;
  for (const ObjectRef& ref : left) {
    plan.notes.push_back(
        {Note::Kind::remains, k_control_plane.cluster, describe(ref),
         "the agent's credentials may not delete it",
         &ref == &left.back() ? "to remove these: " + state.finish_command : Hint()});
  }
  return plan;
}

}  // namespace

Plan annotate_credentials(View& view, const DetachState& state) {
  std::vector<ObjectRef> refs;
  for (const OwnedObject& owned_object : state.on_member.items) {
    const auto seen = view.get(*state.reachable_member, owned_object.ref, ReadMode::once);
    if (seen.is_present() &&
        disposition_of(*seen, owned_object, state.attachment) == Disposition::remove) {
      refs.push_back(owned_object.ref);
    }
  }
  for (const Agent& agent : state.agents) {
    if (state.may_delete(agent)) {
      refs.push_back(agent.deployment.ref(kinds::k_deployment));
    }
  }
  Plan plan = mark_objects(view, *state.reachable_member, state.attachment, refs);
  for (Step& step : plan.steps) {
    step.optional = true;
  }
  return plan;
}

Plan remove_agents(View& view, const DetachState& state) {
  Plan plan;
  for (const Agent& agent : state.agents) {
    if (!state.may_delete(agent)) {
      continue;
    }
    const auto seen = view.get(*state.reachable_member, agent.deployment.ref(kinds::k_deployment),
                               ReadMode::once);
    if (seen.is_unknown()) {
      plan.await(seen.unknown());
    } else if (seen.is_present() && seen->uid() == agent.deployment.uid() &&
               !seen->is_terminating()) {
      plan.steps.push_back(steps::remove(*state.reachable_member, kinds::k_deployment, *seen,
                                         "it is the agent of " + state.name));
    }
  }
  return plan;
}

Plan clean_member(View& view, const DetachState& state) {
  if (!state.reachable_member) {
    Plan plan;
    note_credentials(plan, state);
    return plan;
  }
  // Open this watch now. Once the stored token is revoked, only watches that are already open can
  // see the namespaces disappear.
  static_cast<void>(view.list(*state.reachable_member, {kinds::k_namespace}, ReadMode::watch));
  if (state.member) {
    return delete_or_release(view, state.on_member.only([&](const ObjectRef& ref) {
      return !holds_agent_credentials(state, ref);
    }));
  }
  std::vector<ObjectRef> deferred;
  for (const ObjectRef& ref : stored_token_objects(state)) {
    const auto seen = view.get(*state.reachable_member, ref, ReadMode::watch);
    if (seen.is_present() && disposition_of(*seen, state.attachment) == Disposition::remove) {
      deferred.push_back(ref);
    }
  }
  return delete_or_release(view, state.on_member, deferred);
}

Plan remove_own_account(View& view, const DetachState& state) {
  const Endpoint& member = *state.reachable_member;
  const std::vector<ObjectRef> refs = stored_token_objects(state);
  std::optional<Object> binding;
  std::vector<std::pair<ObjectRef, Object>> others;
  for (const ObjectRef& ref : refs) {
    const auto seen = view.get(member, ref, ReadMode::watch);
    if (seen.is_unknown() && !kubeio::is_denied(seen.unknown().error)) {
      return Plan::awaiting(seen.unknown());
    }
    if (!seen.is_present() || disposition_of(*seen, state.attachment) != Disposition::remove) {
      continue;
    }
    if (ref == refs.front()) {
      binding = *seen;
    } else {
      others.emplace_back(ref, *seen);
    }
  }
  Plan plan;
  for (const auto& [ref, object] : others) {
    const bool has_owner = !object.meta().owners.empty();
    if (binding && !has_owner) {
      const Json owners = owned_by(kinds::k_cluster_role_binding, *binding);
      plan.steps.push_back(steps::patch(member, ref.type, object,
                                        {{"metadata", {{"ownerReferences", owners}}}},
                                        "so that it is deleted with the ClusterRoleBinding"));
    } else if (!has_owner) {
      plan.steps.push_back(steps::optional(
          steps::remove(member, ref.type, object, "it was created for " + state.name)));
    } else if (!binding) {
      plan.waits.push_back({.cluster = state.name,
                            .object = describe(ref),
                            .cause = "the member's garbage collector has not deleted it yet; it no "
                                     "longer grants any access",
                            .next = state.finish_command});
    }
  }
  if (binding && plan.steps.empty()) {
    plan.steps.push_back(steps::remove(member, kinds::k_cluster_role_binding, *binding,
                                       "this also deletes the control plane's ServiceAccount, "
                                       "token and ClusterRole, which it owns"));
  }
  return plan;
}

Plan clean_control_plane(View& view, const DetachState& state) {
  Plan plan = delete_or_release(view, state.on_control_plane);
  // The control plane's namespaces are shared by all members, so do not report that they are kept.
  for (const std::string& ns : namespaces_of(state.on_control_plane)) {
    const ObjectRef ref{kinds::k_namespace, "", ns};
    std::erase_if(plan.notes, [&](const Note& note) {
      return note.kind == Note::Kind::kept && note.object == describe(ref);
    });
  }
  for (Step& step : plan.steps) {
    step.optional = true;
  }
  return plan;
}

Plan remove_agent_leases_and_csrs(View& view, const DetachState& state) {
  Plan plan;
  auto leases = agent_leases(state);
  leases.push_back({kinds::k_lease, k_cluster_namespace, state.name});
  if (state.agents.empty()) {
    // Without the agent's Deployment its leader election namespace is unknown, so search them all.
    const auto found =
        find_leases(view, agent_lease_name(state.name), k_system_namespace, ReadMode::once);
    // The agent's credentials may not list Leases, and can read only its Lease in karmada-system.
    if (found.is_unknown() && !kubeio::is_denied(found.unknown().error)) {
      plan.await(found.unknown());
    }
    for (const Object& lease : found.is_present() ? *found : Objects()) {
      if (lease.ns() != k_system_namespace) {
        leases.push_back(lease.ref(kinds::k_lease));
      }
    }
  }
  for (const ObjectRef& lease : leases) {
    plan.merge(remove_if_present(view, k_control_plane, lease, "the member is no longer attached"));
  }
  const auto requests = view.list(k_control_plane, {kinds::k_csr}, ReadMode::once);
  if (requests.is_unknown()) {
    return plan.await(requests.unknown());
  }
  for (const Object& request : *requests) {
    if (is_csr_for_cluster(request, state.name)) {
      plan.steps.push_back(steps::remove(k_control_plane, kinds::k_csr, request,
                                         "it was created for " + state.name));
    }
  }
  return plan;
}

Plan revoke_agent_credentials(View& view, const DetachState& state) {
  const auto role = view.get(k_control_plane, agent_role(state.name).ref(), ReadMode::once);
  if (role.has_failed() && kubeio::is_denied(role.unknown().error)) {
    return note_unrevoked(state);
  }
  if (!role.is_present()) {
    return role.is_absent() ? Plan() : Plan::awaiting(role.unknown());
  }
  Plan plan;
  for (const ObjectRef& ref : agent_leases(state)) {
    const auto lease = view.get(k_control_plane, ref, ReadMode::once);
    if (lease.is_unknown()) {
      plan.await(lease.unknown());
    } else if (lease.is_present() && lease->meta().owners.empty()) {
      Json body = lease->json();
      body["metadata"]["ownerReferences"] = owned_by(kinds::k_cluster_role, *role);
      plan.steps.push_back(steps::update(k_control_plane, kinds::k_lease, *lease, body,
                                         "so that it is deleted with the agent's ClusterRole"));
    }
  }
  if (plan.is_settled()) {
    plan.steps.push_back(steps::remove(
        k_control_plane, kinds::k_cluster_role, *role,
        "this also deletes the agent's other RBAC objects and its Lease, which it owns"));
  }
  if (state.cluster_namespace != k_cluster_namespace) {
    plan.notes.push_back(
        {Note::Kind::remains, k_control_plane.cluster, "Namespace " + state.cluster_namespace,
         "the agent's credentials may not delete it",
         "to delete it, if it was created for this member: " + state.finish_command});
  }
  return plan;
}

Plan remove_agent_secret(View& view, const DetachState& state) {
  return delete_or_release(view, state.on_member.only([&](const ObjectRef& ref) {
    return holds_agent_credentials(state, ref);
  }));
}

}  // namespace core
