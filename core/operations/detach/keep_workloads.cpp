#include "core/operations/detach/keep_workloads.hpp"

#include <algorithm>
#include <utility>

#include "core/controllers/execution/delete_resources.hpp"
#include "core/engine/plan/steps.hpp"

namespace core {
namespace {

Error cannot_keep(const DetachState& state, const std::string& cause, Hint next) {
  return state.refusal("its workloads cannot be kept, so nothing was changed: " + cause,
                       std::move(next));
}

/// Whether a detach without `--keep-workloads` has gone so far that some workloads may already be
/// deleted.
bool is_deleting_already(const DetachState& state) {
  const auto is_being_deleted = [&](const Work& work) {
    const bool is_held =
        work.object.is_terminating() && work.object.has_finalizer(k_detach_finalizer);
    return (is_held || !state.cluster) && !work.preserve && !is_impersonator_work(work);
  };
  return state.is_cluster_terminating() ||
         std::any_of(state.works.begin(), state.works.end(), is_being_deleted);
}

}  // namespace

void check_keep_workloads(Plan& plan, DetachState& state) {
  if (state.cluster && state.cluster->object.annotation(k_keep_annotation) == "true") {
    if (!state.keeps_workloads) {
      plan.notes.push_back({Note::Kind::warning, state.name, "",
                            "its workloads stay, since this detach began with --keep-workloads",
                            "to cancel that detach, attach the member again"});
    }
    state.keeps_workloads = true;
  } else if (state.keeps_workloads && is_deleting_already(state)) {
    plan.failures.push_back(cannot_keep(state,
                                        "it is already being detached without --keep-workloads",
                                        "check which workloads are left on the member, then finish "
                                        "the detach without --keep-workloads"));
  } else if (state.keeps_workloads && state.agent_credentials && state.cluster) {
    plan.failures.push_back(cannot_keep(
        state, "the agent's credentials may not add the keep-workloads annotation to the Cluster",
        state.finish_command));
  }
  const auto is_suspended = [](const Work& work) { return work.suspended; };
  if (state.keeps_workloads && !state.reachable_member && !state.force &&
      std::any_of(state.works.begin(), state.works.end(), is_suspended)) {
    plan.failures.push_back(
        cannot_keep(state,
                    "dispatching is suspended for some of its Works, and Karmada would apply their "
                    "pending changes when they are deleted",
                    "give --cluster-kubeconfig, so that this command can remove Karmada's labels "
                    "from the workloads first"));
  }
}

Plan record_keep_workloads(View& view, const DetachState& state) {
  const auto cluster = view.get(k_control_plane, state.cluster_ref(), ReadMode::watch);
  if (cluster.is_unknown()) {
    return Plan::awaiting(cluster.unknown());
  }
  if (cluster.is_present() && cluster->annotation(k_keep_annotation) == "true") {
    return {};
  }
  if (cluster.is_absent() || cluster->is_terminating() ||
      cluster->uid() != state.cluster->object.uid()) {
    return Plan::failing(cannot_keep(state,
                                     "someone else deleted its Cluster while this command ran",
                                     "check which workloads are left on the member"));
  }
  return Plan::of(steps::annotate(k_control_plane, kinds::k_cluster, *cluster, k_keep_annotation,
                                  "true", "so that any rerun keeps the workloads too"));
}

Plan yield_to_keep_workloads(View& view, const DetachState& state) {
  const auto cluster = view.get(k_control_plane, state.cluster_ref(), ReadMode::watch);
  if (cluster.is_unknown()) {
    return Plan::awaiting(cluster.unknown());
  }
  if (state.keeps_workloads || cluster.is_absent() ||
      cluster->annotation(k_keep_annotation) != "true") {
    return {};
  }
  return Plan::failing(
      {.cluster = state.name,
       .cause = "someone else is detaching it with --keep-workloads, so this run has stopped",
       .next = "let that run finish; the same command would now keep the workloads too"});
}

Plan unmark_kept(View& view, const DetachState& state) {
  const auto works = view.list(k_control_plane, state.works_query(), ReadMode::watch);
  if (works.is_unknown()) {
    return Plan::awaiting(works.unknown());
  }
  Plan plan;
  for (const Object& object : *works) {
    const Work work = read_work(object);
    if (work.preserve && object.is_terminating() && !is_impersonator_work(work) &&
        !state.is_managed_elsewhere(work)) {
      plan.merge(
          remove_karmada_metadata(view, *state.reachable_member, work, state.member_read_mode()));
    }
  }
  return plan;
}

}  // namespace core
