#include "core/operations/reset/reset.hpp"

#include <algorithm>
#include <set>

#include <fmt/core.h>

#include "core/api/kinds.hpp"
#include "core/helper/hints.hpp"
#include "core/membership/gitops.hpp"
#include "core/membership/preflight.hpp"
#include "core/operations/reset/parts.hpp"

namespace core {
namespace {

std::string describe_attachment(const Inventory& inventory, const FoundAttachment& attachment) {
  for (const InstalledAgent& agent : inventory.agents) {
    if (agent.attachment.is_same(attachment)) {
      return fmt::format("its agent is in the namespace {}{}", agent.deployment.ns(),
                         agent.server.empty() ? "" : ", and connects to " + agent.server);
    }
  }
  return attachment.control_plane == k_unrecorded
             ? "karmadactl joined the member, and does not record to which control plane"
             : "this ID is the UID of that control plane's kube-system namespace";
}

/// Refuses a cluster name that several control planes use, with the command that resets each.
Plan refuse_ambiguous_name(const ResetRequest& request, const Inventory& inventory,
                           const std::vector<FoundAttachment>& matches) {
  Plan plan;
  for (const FoundAttachment& one : matches) {
    plan.failures.push_back(
        {.kind = ErrorKind::refused,
         .cluster = request.name,
         .object = "control plane " + one.control_plane,
         .cause = fmt::format("it is one of {} control planes that use this cluster name, so "
                              "nothing was changed; {}",
                              matches.size(), describe_attachment(inventory, one)),
         .next = "to remove this attachment: " +
                 hints::reset(request.name, {"--control-plane", one.control_plane})});
  }
  return plan;
}

/// Lists the member's other attachments when none matches. Otherwise a mistyped name or ID would
/// look like a reset that has already been done.
Plan note_other_attachments(const ResetRequest& request, const Inventory& inventory) {
  Plan plan;
  for (const FoundAttachment& other : inventory.attachments) {
    if (other.control_plane != inventory.member_id) {
      plan.notes.push_back(
          {Note::Kind::kept, request.name, "the attachment as " + other.cluster,
           "it does not match the given name or control plane; its control plane is " +
               other.control_plane});
    }
  }
  return plan;
}

/// Adds a note for each object that will be deleted. A namespace is deleted only if nothing else is
/// in it.
void announce_deletions(View& view, Plan& plan, ResetState& state,
                        const std::vector<TypedObject>& to_delete) {
  std::set<std::string> uids;
  for (const TypedObject& item : to_delete) {
    uids.insert(item.object.uid());
  }
  const Endpoint& member = state.owned.endpoint;
  for (const TypedObject& item : to_delete) {
    const auto lost = lost_with(view, member, item.object,
                                [&](const Object& object) { return uids.contains(object.uid()); });
    if (lost.is_present() && lost->empty()) {
      plan.notes.push_back({Note::Kind::deleting, member.cluster,
                            describe(item.object.ref(item.type)),
                            item.type == kinds::k_deployment
                                ? "the agent"
                                : "it was created for " + state.owned.attachment.cluster});
      ++state.deletions;
    }
  }
}

ResetState prepare_reset(View& view, Plan& plan, const Endpoint& member, const Inventory& inventory,
                         const FoundAttachment& chosen) {
  // Only objects with no other user are annotated, so an "unrecorded" entry on them stands for
  // nobody, and this attachment may replace it.
  const Attachment marking{chosen.control_plane, chosen.cluster, true};
  ResetState state{{member, {chosen.control_plane, chosen.cluster}}};
  std::vector<TypedObject> to_delete;
  std::vector<kubeio::Access> wanted;
  for (const auto& [item, in_use] : parts_of(inventory, chosen)) {
    const ObjectRef ref = item.object.ref(item.type);
    state.owned.add(ref, in_use);
    if (!in_use.empty() || serves_only_others(item.object, marking)) {
      continue;
    }
    if (!marking_patch(item.object, marking).is_null()) {
      state.to_annotate.push_back(ref);
      wanted.push_back({"patch", ref});
    }
    const auto listed = recorded_attachments(item.object);
    if (std::all_of(listed.begin(), listed.end(),
                    [&](const Attachment& one) { return one.key() == marking.key(); })) {
      to_delete.push_back(item);
      wanted.push_back({"delete", ref});
    }
  }
  check_permissions(view, plan, member, wanted);
  announce_deletions(view, plan, state, to_delete);
  for (const TypedObject& item : to_delete) {
    if (item.type == kinds::k_deployment) {
      warn_if_applied_from_git(plan, member.cluster, item.object);
    }
  }
  for (const InstalledAgent& agent : inventory.agents) {
    if (agent.cluster == chosen.cluster && !agent.deployment.label(k_managed_label).empty()) {
      plan.notes.push_back(
          {Note::Kind::kept, member.cluster, describe(agent.deployment.ref(kinds::k_deployment)),
           "a control plane propagated this agent, and reset deletes no propagated workload",
           "delete its resource template on that control plane"});
    }
  }
  return state;
}

}  // namespace

Plan reset_preflight(View& view, const ResetRequest& request, std::optional<ResetState>& found) {
  found.reset();
  const auto inventory = read_inventory(view, request.member);
  if (inventory.is_unknown()) {
    return Plan().require(inventory.unknown());
  }
  std::vector<FoundAttachment> matches = inventory->attachments;
  std::erase_if(matches, [&](const FoundAttachment& one) {
    return one.cluster != request.name ||
           (!request.control_plane.empty() && one.control_plane != request.control_plane);
  });
  // The token Secrets on a control plane have the same annotation. If it names this cluster's own
  // ID, the kubeconfig leads to the control plane.
  const auto names_itself = [&](const FoundAttachment& one) {
    return one.control_plane == inventory->member_id;
  };
  if (std::any_of(matches.begin(), matches.end(), names_itself)) {
    return Plan::failing(
        {.kind = ErrorKind::refused,
         .cluster = request.name,
         .cause = "the member's kubeconfig leads to the control plane itself; nothing was changed",
         .next = "check --cluster-kubeconfig and --cluster-context"});
  }
  if (matches.empty()) {
    return note_other_attachments(request, *inventory);
  }
  if (matches.size() > 1) {
    return refuse_ambiguous_name(request, *inventory, matches);
  }
  Plan plan;
  ResetState state = prepare_reset(view, plan, request.member, *inventory, matches.front());
  if (!plan.is_settled() || view.has_pending_reads()) {
    plan.notes.clear();
  } else {
    found = std::move(state);
  }
  return plan;
}

Job reset_job(const ResetState& state, Duration wait) {
  const OwnedObjects& all = state.owned;
  const auto is_agent = [](const ObjectRef& ref) { return ref.type == kinds::k_deployment; };
  // A running control plane propagates the impersonator's ClusterRole and ClusterRoleBinding again
  // for as long as its token works, so they are deleted after the credentials.
  const auto is_propagated = [](const ObjectRef& ref) {
    return ref.name == k_impersonator && ref.ns.empty();
  };
  // Kubernetes deletes a ServiceAccount's token with the ServiceAccount. The Secrets are deleted
  // first, so that the command reports each deletion that it has announced.
  const auto is_secret = [](const ObjectRef& ref) { return ref.type == kinds::k_secret; };
  const auto removing = [](OwnedObjects some) {
    return [some = std::move(some)](View& view) { return delete_or_release(view, some); };
  };
  const std::string& name = all.attachment.cluster;
  std::vector<Phase> phases = {
      {.title = "Annotating the objects that belong to " + name,
       .reconcile =
           [state](View& view) {
             Attachment marking = state.owned.attachment;
             marking.unrecorded = true;
             return mark_objects(view, state.owned.endpoint, marking, state.to_annotate);
           },
       .reread = true},
      {.title = "Removing the agent", .reconcile = removing(all.only(is_agent))},
      {.title = "Removing Karmada's Secrets from " + name,
       .reconcile = removing(all.only(is_secret))},
      {.title = "Removing Karmada's credentials from " + name,
       .reconcile = removing(
           all.only([&](const ObjectRef& ref) { return !is_agent(ref) && !is_propagated(ref); }))},
      {.title = "Removing the impersonator's role", .reconcile = removing(all.only(is_propagated))},
      {.title = "Checking that nothing is left",
       .reconcile =
           [all](View& view) { return Plan{.failures = unchecked_namespaces(view, all)}; }},
      {.title = "Waiting for namespaces to be deleted",
       .reconcile =
           [all](View& view) { return await_namespaces(view, all.endpoint, namespaces_of(all)); },
       .limit = 10s,
       .best_effort = true}};
  const auto begin = [phases, wait](View& view) {
    Plan plan{.next_phases = phases};
    for (Phase& phase : plan.next_phases) {
      phase.deadline = view.now() + wait;
      phase.min_duration = 250ms;
    }
    return plan;
  };
  return {name, {{.title = "Resetting " + name, .reconcile = begin}}};
}

}  // namespace core
