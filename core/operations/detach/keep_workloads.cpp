#include "core/operations/detach/keep_workloads.hpp"

#include <algorithm>

#include "core/controllers/execution/delete_resources.hpp"
#include "core/engine/plan/steps.hpp"

namespace core {
namespace {

Error cannot_keep(const Departure& departure, const std::string& cause, Hint next) {
  return {.kind = ErrorKind::refused,
          .cluster = departure.name,
          .cause = "its workloads cannot be kept, so nothing was changed: " + cause,
          .next = std::move(next)};
}

/// Whether a detach without `--keep-workloads` has gone so far that some workloads may already be
/// deleted.
bool is_deleting_already(const Departure& departure) {
  if (departure.cluster && departure.cluster->object.is_terminating()) {
    return true;
  }
  return std::any_of(departure.works.begin(), departure.works.end(), [&](const Work& work) {
    const bool is_held =
        work.object.is_terminating() && work.object.has_finalizer(k_hold_finalizer);
    return (is_held || !departure.cluster) && !work.preserve && !is_impersonators(work);
  });
}

}  // namespace

void check_keeping(Plan& plan, Departure& departure) {
  if (departure.cluster && departure.cluster->object.annotation(k_keep_annotation) == "true") {
    if (!departure.keeps_workloads) {
      plan.notes.push_back({Note::Kind::warning, departure.name, "",
                            "its workloads stay, since this detach began with --keep-workloads",
                            "to cancel that detach, attach the member again"});
    }
    departure.keeps_workloads = true;
  } else if (departure.keeps_workloads && is_deleting_already(departure)) {
    plan.failures.push_back(cannot_keep(departure,
                                        "it is already being detached without --keep-workloads",
                                        "check which workloads are left on the member, then finish "
                                        "the detach without --keep-workloads"));
  } else if (departure.keeps_workloads && departure.borrowed && departure.cluster) {
    plan.failures.push_back(cannot_keep(
        departure,
        "the agent's credentials may not add the keep-workloads annotation to the Cluster",
        departure.finish_command));
  }
  const auto is_suspended = [](const Work& work) { return work.suspended; };
  if (departure.keeps_workloads && !departure.reach && !departure.force &&
      std::any_of(departure.works.begin(), departure.works.end(), is_suspended)) {
    plan.failures.push_back(
        cannot_keep(departure,
                    "dispatching is suspended for some of its Works, and Karmada would apply their "
                    "pending changes when they are deleted",
                    "give --cluster-kubeconfig, so that this command can remove Karmada's labels "
                    "from the workloads first"));
  }
}

Plan record_keeping(View& view, const Departure& departure) {
  const auto cluster = view.get(k_hub, departure.cluster_ref(), Keep::current);
  if (cluster.is_unknown()) {
    return Plan::awaiting(cluster.unknown());
  }
  if (cluster.is_present() && cluster->annotation(k_keep_annotation) == "true") {
    return {};
  }
  if (cluster.is_absent() || cluster->is_terminating() ||
      cluster->uid() != departure.cluster->object.uid()) {
    return Plan::failing(cannot_keep(departure,
                                     "someone else deleted its Cluster while this command ran",
                                     "check which workloads are left on the member"));
  }
  return Plan::of(steps::annotate(k_hub, kinds::k_cluster, *cluster, k_keep_annotation, "true",
                                  "so that any rerun keeps the workloads too"));
}

Plan yield_to_keeping(View& view, const Departure& departure) {
  const auto cluster = view.get(k_hub, departure.cluster_ref(), Keep::current);
  if (cluster.is_unknown()) {
    return Plan::awaiting(cluster.unknown());
  }
  if (departure.keeps_workloads || cluster.is_absent() ||
      cluster->annotation(k_keep_annotation) != "true") {
    return {};
  }
  return Plan::failing(
      {.cluster = departure.name,
       .cause = "someone else is detaching it with --keep-workloads, so this run has stopped",
       .next = "let that run finish; the same command would now keep the workloads too"});
}

Plan unmark_kept(View& view, const Departure& departure) {
  const auto works = view.list(k_hub, departure.works_query(), Keep::current);
  if (works.is_unknown()) {
    return Plan::awaiting(works.unknown());
  }
  Plan plan;
  for (const Object& object : *works) {
    const Work work = read_work(object);
    if (work.preserve && object.is_terminating() && !is_impersonators(work) &&
        !departure.is_anothers(work)) {
      plan.merge(unmark(view, *departure.reach, work, departure.keep_copies()));
    }
  }
  return plan;
}

}  // namespace core
