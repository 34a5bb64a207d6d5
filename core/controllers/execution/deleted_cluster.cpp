#include "core/controllers/execution/deleted_cluster.hpp"

#include <fmt/core.h>

#include "core/api/kinds.hpp"
#include "core/api/names.hpp"
#include "core/controllers/execution/delete_resources.hpp"
#include "core/engine/plan/events.hpp"
#include "core/helper/detach_labels.hpp"
#include "core/helper/member_object.hpp"
#include "core/removal/detach.hpp"

namespace core {

Plan finalize_work_of_deleted_cluster(View& view, const Endpoint& member, Work work,
                                      const Cluster& cluster) {
  // A Work can be created so late that a detach with --keep-workloads has not seen it. The
  // annotation on the Cluster preserves that Work's objects too.
  work.preserve = work.preserve || (cluster.object.annotation(k_keep_annotation) == "true" &&
                                    !is_impersonator_work(work));
  const bool needs_verdict = !work.preserve && !work.object.has_finalizer(k_detach_finalizer) &&
                             !is_impersonator_work(work);
  Plan plan;
  for (const Object& manifest : needs_verdict ? work.manifests : Objects()) {
    const auto found = find_in_any_version(view, member, manifest, ReadMode::watch_all);
    if (found.is_unknown()) {
      return Plan::awaiting(found.unknown());
    }
    if (!is_active(found) || !is_managed_by(*found->live, work)) {
      continue;
    }
    const auto verdict = removal::judge_for_deleted_cluster(view, member, cluster.name, manifest);
    if (verdict.is_unknown()) {
      return Plan::awaiting(verdict.unknown());
    }
    if (!verdict->allows()) {
      work.preserve = true;
      const Event event{"VolumeKept",
                        fmt::format("{} stays on {}: {}", describe_manifest(manifest), cluster.name,
                                    verdict->why()),
                        true};
      plan.events.push_back(event_step(kinds::k_cluster, cluster.object, event, view.now()));
    }
  }
  return plan.merge(finalize_work(view, member, work, ReadMode::watch_all));
}

}  // namespace core
