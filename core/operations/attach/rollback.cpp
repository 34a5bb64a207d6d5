#include "core/operations/attach/rollback.hpp"

#include "core/api/kinds.hpp"
#include "core/membership/owned_objects.hpp"

namespace core {
namespace {

constexpr Duration k_rollback_timeout = 10s;

/// The objects in this cluster on which the attempted writes set the attachments annotation.
OwnedObjects annotated_objects(const std::vector<Step>& attempted, const Endpoint& endpoint,
                               const Attachment& attachment) {
  OwnedObjects owned{endpoint, attachment};
  for (const Step& step : attempted) {
    const auto& write = step.write;
    const bool is_marking = !write.body.annotation(k_attachments_annotation).empty();
    if (step.endpoint.cluster == endpoint.cluster && is_marking &&
        write.ref.type != kinds::k_cluster) {
      // An object that this run only annotated may be left from an earlier run, so it is kept.
      owned.add(write.ref, write.verb == Verb::create ? "" : "it existed before this run");
    }
  }
  return owned;
}

std::vector<Phase> rollback_phases(const OwnedObjects& on_member,
                                   const OwnedObjects& on_control_plane) {
  const auto remove = [=](View& view) {
    return delete_or_release(view, on_member).merge(delete_or_release(view, on_control_plane));
  };
  const auto await = [=](View& view) {
    return await_namespaces(view, on_member.endpoint, namespaces_of(on_member))
        .merge(await_namespaces(view, k_control_plane, namespaces_of(on_control_plane)));
  };
  return {{.title = "Removing the objects that this run created",
           .reconcile = remove,
           .limit = k_rollback_timeout,
           .best_effort = true},
          {.title = "Waiting for this run's namespaces to be deleted",
           .reconcile = await,
           .limit = k_rollback_timeout,
           .best_effort = true}};
}

}  // namespace

decltype(Phase::undo) roll_back(const Endpoint& member, const MemberIdentity& identity,
                                const std::optional<ObjectRef>& agent) {
  return [=](const std::vector<Step>& attempted) -> std::vector<Phase> {
    const Attachment& attachment = identity.attachment;
    const OwnedObjects on_member = annotated_objects(attempted, member, attachment);
    const OwnedObjects on_control_plane = annotated_objects(attempted, k_control_plane, attachment);
    const auto check = [=](View& view) {
      const auto cluster =
          view.get(k_control_plane, {kinds::k_cluster, "", attachment.cluster}, ReadMode::once);
      const auto deployment = agent ? view.get(member, *agent, ReadMode::once) : Absent();
      if (const Unknown* unknown = first_unknown(cluster, deployment)) {
        return Plan::waiting(
            {.cluster = unknown->error.cluster,
             .object = "the objects that this run created",
             .cause = "they cannot be removed: " + unknown->error.cause,
             .next = "run the same command again, or detach " + attachment.cluster});
      }
      if (deployment.is_present() || (cluster.is_present() && identity.matches(*cluster))) {
        return Plan();
      }
      // A Cluster that exists here belongs to another member, which has taken the name in the
      // meantime. The objects on the control plane are then that member's, and stay.
      return Plan{.next_phases = rollback_phases(
                      on_member, cluster.is_present() ? OwnedObjects{k_control_plane, attachment}
                                                      : on_control_plane)};
    };
    return {{.title = "Checking that the objects that this run created are unused",
             .reconcile = check,
             .limit = k_rollback_timeout / 2,
             .best_effort = true,
             .reread = true}};
  };
}

}  // namespace core
