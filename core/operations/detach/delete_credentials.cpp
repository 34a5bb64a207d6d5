#include "core/operations/detach/delete_credentials.hpp"

#include <algorithm>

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
std::vector<ObjectRef> lifeline(const Departure& departure) {
  const CredentialRefs refs(departure.name, departure.cluster_namespace);
  const StandInRefs stand_in(departure.name, departure.cluster_namespace, false);
  return {refs.binding,     refs.role,        refs.account,  refs.token,
          stand_in.binding, stand_in.account, stand_in.token};
}

bool is_of_borrowed_secret(const Departure& departure, const ObjectRef& ref) {
  return departure.borrowed && (ref == *departure.borrowed ||
                                ref == ObjectRef{kinds::k_namespace, "", departure.borrowed->ns});
}

Plan remove_if_present(View& view, const Site& site, const ObjectRef& ref,
                       const std::string& reason) {
  const auto seen = view.get(site, ref, Keep::once);
  if (seen.is_unknown()) {
    return Plan::awaiting(seen.unknown());
  }
  return seen.is_absent() || seen->is_terminating()
             ? Plan()
             : Plan::of(steps::remove(site, ref.type, *seen, reason));
}

std::vector<ObjectRef> agent_leases(const Departure& departure) {
  std::vector<ObjectRef> leases = {
      {kinds::k_lease, k_system_namespace, agent_lease_name(departure.name)}};
  for (const Agent& agent : departure.agents) {
    if (agent.lease_namespace != k_system_namespace) {
      leases.push_back({kinds::k_lease, agent.lease_namespace, agent_lease_name(departure.name)});
    }
  }
  return leases;
}

/// Lists the agent's objects that remain on the control plane when the agent's credentials may not
/// delete them, as after `karmadactl register`.
Plan note_unrevoked(const Departure& departure) {
  std::vector<ObjectRef> left = agent_leases(departure);
  left.push_back(agent_role(departure.name).ref());
  for (const Need& need : agent_grants(departure.name, departure.cluster_namespace)) {
    if (need.body.ns() != execution_namespace(departure.name)) {
      left.push_back(need.ref());
    }
  }
  Plan plan;
  for (const ObjectRef& ref : left) {
    plan.notes.push_back(
        {Note::Kind::remains, k_hub.cluster, describe(ref),
         "the agent's credentials may not delete it",
         &ref == &left.back() ? "to remove these: " + departure.finish_command : Hint()});
  }
  return plan;
}

}  // namespace

Plan mark_credentials(View& view, const Departure& departure) {
  std::vector<ObjectRef> refs;
  for (const Holding& holding : departure.on_member.items) {
    const auto seen = view.get(*departure.reach, holding.ref, Keep::once);
    if (seen.is_present() && fate_of(*seen, holding, departure.attachment) == Fate::remove) {
      refs.push_back(holding.ref);
    }
  }
  for (const Agent& agent : departure.agents) {
    if (maker_of(agent.deployment) != Maker::other || departure.deletes_unlabeled_agent) {
      refs.push_back(agent.deployment.ref(kinds::k_deployment));
    }
  }
  Plan plan = mark_objects(view, *departure.reach, departure.attachment, refs);
  for (Step& step : plan.steps) {
    step.optional = true;
  }
  return plan;
}

Plan remove_agents(View& view, const Departure& departure) {
  Plan plan;
  for (const Agent& agent : departure.agents) {
    if (maker_of(agent.deployment) == Maker::other && !departure.deletes_unlabeled_agent) {
      continue;
    }
    const auto seen =
        view.get(*departure.reach, agent.deployment.ref(kinds::k_deployment), Keep::once);
    if (seen.is_unknown()) {
      plan.await(seen.unknown());
    } else if (seen.is_present() && seen->uid() == agent.deployment.uid() &&
               !seen->is_terminating()) {
      plan.steps.push_back(steps::remove(*departure.reach, kinds::k_deployment, *seen,
                                         "it is the agent of " + departure.name));
    }
  }
  return plan;
}

Plan clean_member(View& view, const Departure& departure) {
  if (!departure.reach) {
    Plan plan;
    note_credentials(plan, departure);
    return plan;
  }
  // Open this watch now. Once the stored token is revoked, only watches that are already open can
  // see the namespaces disappear.
  static_cast<void>(view.list(*departure.reach, {kinds::k_namespace}, Keep::current));
  if (departure.member) {
    return give_up(view, departure.on_member.only([&](const ObjectRef& ref) {
      return !is_of_borrowed_secret(departure, ref);
    }));
  }
  std::vector<ObjectRef> deferred;
  for (const ObjectRef& ref : lifeline(departure)) {
    const auto seen = view.get(*departure.reach, ref, Keep::current);
    if (seen.is_present() && fate_of(*seen, departure.attachment) == Fate::remove) {
      deferred.push_back(ref);
    }
  }
  return give_up(view, departure.on_member, deferred);
}

Plan remove_own_account(View& view, const Departure& departure) {
  const Site& member = *departure.reach;
  std::vector<std::pair<ObjectRef, Object>> left;
  for (const ObjectRef& ref : lifeline(departure)) {
    const auto seen = view.get(member, ref, Keep::current);
    if (seen.is_unknown() && !kubeio::is_denied(seen.unknown().error)) {
      return Plan::awaiting(seen.unknown());
    }
    if (seen.is_present() && fate_of(*seen, departure.attachment) == Fate::remove) {
      left.emplace_back(ref, *seen);
    }
  }
  Plan plan;
  const bool has_binding = !left.empty() && left.front().first == lifeline(departure).front();
  for (const auto& [ref, object] : left) {
    if (has_binding && ref != left.front().first && object.meta().owners.empty()) {
      plan.steps.push_back(steps::patch(
          member, ref.type, object,
          {{"metadata",
            {{"ownerReferences", owned_by(kinds::k_cluster_role_binding, left.front().second)}}}},
          "so that it is deleted with the ClusterRoleBinding"));
    } else if (!has_binding && object.meta().owners.empty()) {
      plan.steps.push_back(steps::optional(
          steps::remove(member, ref.type, object, "it was created for " + departure.name)));
    } else if (!has_binding) {
      plan.waits.push_back({.cluster = departure.name,
                            .object = describe(ref),
                            .cause = "the member's garbage collector has not deleted it yet; it no "
                                     "longer grants any access",
                            .next = departure.finish_command});
    }
  }
  if (has_binding && plan.steps.empty()) {
    plan.steps.push_back(steps::remove(member, kinds::k_cluster_role_binding, left.front().second,
                                       "this also deletes the control plane's ServiceAccount, "
                                       "token and ClusterRole, which it owns"));
  }
  return plan;
}

Plan clean_hub(View& view, const Departure& departure) {
  Plan plan = give_up(view, departure.on_hub);
  // The control plane's namespaces are shared by all members, so do not report that they are kept.
  std::erase_if(plan.notes, [](const Note& note) {
    return note.kind == Note::Kind::kept && note.object.starts_with(kinds::k_namespace.kind);
  });
  for (Step& step : plan.steps) {
    step.optional = true;
  }
  return plan;
}

Plan remove_agent_records(View& view, const Departure& departure) {
  Plan plan;
  auto leases = agent_leases(departure);
  leases.push_back({kinds::k_lease, k_cluster_namespace, departure.name});
  if (departure.agents.empty()) {
    // Without the agent's Deployment its leader election namespace is unknown, so search them all.
    const auto found =
        find_leases(view, agent_lease_name(departure.name), k_system_namespace, Keep::once);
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
    plan.merge(remove_if_present(view, k_hub, lease, "the member is no longer attached"));
  }
  const auto requests = view.list(k_hub, {kinds::k_csr}, Keep::once);
  if (requests.is_unknown()) {
    return plan.await(requests.unknown());
  }
  for (const Object& request : *requests) {
    if (is_request_for(request, departure.name)) {
      plan.steps.push_back(
          steps::remove(k_hub, kinds::k_csr, request, "it was created for " + departure.name));
    }
  }
  return plan;
}

Plan revoke_borrowed(View& view, const Departure& departure) {
  const auto role = view.get(k_hub, agent_role(departure.name).ref(), Keep::once);
  if (role.has_failed() && kubeio::is_denied(role.unknown().error)) {
    return note_unrevoked(departure);
  }
  if (!role.is_present()) {
    return role.is_absent() ? Plan() : Plan::awaiting(role.unknown());
  }
  Plan plan;
  for (const ObjectRef& ref : agent_leases(departure)) {
    const auto lease = view.get(k_hub, ref, Keep::once);
    if (lease.is_unknown()) {
      plan.await(lease.unknown());
    } else if (lease.is_present() && lease->meta().owners.empty()) {
      Json body = lease->json();
      body["metadata"]["ownerReferences"] = owned_by(kinds::k_cluster_role, *role);
      plan.steps.push_back(steps::update(k_hub, kinds::k_lease, *lease, body,
                                         "so that it is deleted with the agent's ClusterRole"));
    }
  }
  if (plan.is_settled()) {
    plan.steps.push_back(steps::remove(
        k_hub, kinds::k_cluster_role, *role,
        "this also deletes the agent's other RBAC objects and its Lease, which it owns"));
  }
  if (departure.cluster_namespace != k_cluster_namespace) {
    plan.notes.push_back(
        {Note::Kind::remains, k_hub.cluster, "Namespace " + departure.cluster_namespace,
         "the agent's credentials may not delete it",
         "to delete it, if it was created for this member: " + departure.finish_command});
  }
  return plan;
}

Plan remove_borrowed_secret(View& view, const Departure& departure) {
  return give_up(view, departure.on_member.only([&](const ObjectRef& ref) {
    return is_of_borrowed_secret(departure, ref);
  }));
}

}  // namespace core
