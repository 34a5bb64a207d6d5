#include "core/operations/attach/rollback.hpp"

#include "core/api/kinds.hpp"
#include "core/membership/owned_objects.hpp"

namespace core {
namespace {

constexpr Duration k_rollback_patience = 10s;

/// The objects in this cluster on which the attempted writes set the attachments annotation.
Holdings touched(const std::vector<Step>& attempted, const Site& site,
                 const Attachment& attachment) {
  Holdings holdings{site, attachment};
  for (const Step& step : attempted) {
    const auto& write = step.write;
    const bool is_marking = !write.body.annotation(k_attachments_annotation).empty();
    if (step.site.cluster == site.cluster && is_marking && write.ref.type != kinds::k_cluster) {
      // An object that this run only annotated may be left from an earlier run, so it is kept.
      holdings.add(write.ref, write.verb == Verb::create ? "" : "it existed before this run");
    }
  }
  return holdings;
}

std::vector<Stage> undo_stages(const Holdings& on_member, const Holdings& on_hub) {
  const auto remove = [=](View& view) {
    return give_up(view, on_member).merge(give_up(view, on_hub));
  };
  const auto await = [=](View& view) {
    return await_namespaces(view, on_member.site, namespaces_of(on_member))
        .merge(await_namespaces(view, k_hub, namespaces_of(on_hub)));
  };
  return {{.title = "Removing the objects that this run created",
           .decide = remove,
           .limit = k_rollback_patience,
           .lenient = true},
          {.title = "Waiting for this run's namespaces to be deleted",
           .decide = await,
           .limit = k_rollback_patience,
           .lenient = true}};
}

}  // namespace

decltype(Stage::undo) roll_back(const Site& member, const Identity& identity,
                                const std::optional<ObjectRef>& agent) {
  return [=](const std::vector<Step>& attempted) -> std::vector<Stage> {
    const Attachment& attachment = identity.attachment;
    const Holdings on_member = touched(attempted, member, attachment);
    const Holdings on_hub = touched(attempted, k_hub, attachment);
    const auto check = [=](View& view) {
      const auto cluster = view.get(k_hub, {kinds::k_cluster, "", attachment.cluster}, Keep::once);
      const auto deployment = agent ? view.get(member, *agent, Keep::once) : Absent();
      if (cluster.is_unknown() || deployment.is_unknown()) {
        Error cause = (cluster.is_unknown() ? cluster : deployment).unknown().error;
        return Plan::waiting(
            {.cluster = cause.cluster,
             .object = "the objects that this run created",
             .cause = "they cannot be removed: " + cause.cause,
             .next = "run the same command again, or detach " + attachment.cluster});
      }
      if (deployment.is_present() ||
          (cluster.is_present() &&
           (member_id_of(*cluster) == identity.member_id ||
            (identity.cluster && identity.cluster->object.uid() == cluster->uid())))) {
        return Plan();
      }
      // A Cluster that exists here belongs to another member, which has taken the name in the
      // meantime. The objects on the control plane are then that member's, and stay.
      return Plan{.then = undo_stages(on_member,
                                      cluster.is_present() ? Holdings{k_hub, attachment} : on_hub)};
    };
    return {{.title = "Checking that the objects that this run created are unused",
             .decide = check,
             .limit = k_rollback_patience / 2,
             .lenient = true,
             .reread = true}};
  };
}

}  // namespace core
