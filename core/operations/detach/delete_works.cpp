#include "core/operations/detach/delete_works.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "core/api/well_known_labels.hpp"
#include "core/controllers/execution/delete_resources.hpp"
#include "core/election/leases.hpp"
#include "core/engine/plan/steps.hpp"
#include "core/helper/find_binding.hpp"
#include "core/helper/member_object.hpp"
#include "core/helper/object_edit.hpp"
#include "core/operations/detach/keep_workloads.hpp"
#include "core/operations/detach/order.hpp"
#include "core/operations/detach/report.hpp"
#include "core/operations/detach/unchecked.hpp"
#include "core/operations/detach/verdicts.hpp"
#include "core/removal/jobs.hpp"
#include "core/works/work_report.hpp"
#include "kubeio/base/text.hpp"

namespace core {
namespace {

/// How long a running execution controller gets to release a preserved object, before this command
/// releases the object itself.
constexpr Duration k_execution_controller_grace = 3s;

/// Whether the member's mode or state requires every Work to be deleted before the Cluster. See
/// `delete_works_before_cluster` for the reasons.
bool must_delete_all_works_first(const DetachState& state) {
  return state.cluster && !state.is_lost &&
         (!state.reachable_member || state.mode == SyncMode::pull || !state.cluster->is_ready());
}

/// Whether the Work is held until this command has seen that its member objects are gone. If the
/// member stops being Ready while its Cluster is terminating, the controller-manager drops the
/// Works without deleting their objects, and nothing else would say which objects those were.
bool is_held_until_objects_gone(const DetachState& state, const Work& work) {
  return state.reachable_member && state.mode == SyncMode::push && !work.preserve &&
         !state.keeps_objects(work) && !is_impersonator_work(work);
}

const removal::JudgedWork& judged_as(const DetachState& state, const Object& work) {
  return state.judged.at(work.name());
}

/// Sets `preserveResourcesOnDeletion` on a Work whose member objects are to stay. With
/// `adds_finalizer`, the same write adds the detach finalizer.
Step set_preserve_on_deletion(const DetachState& state, const Work& work, bool adds_finalizer) {
  Json body = work.object.json();
  if (adds_finalizer) {
    set_finalizer(body, k_detach_finalizer, true);
  }
  body["spec"]["preserveResourcesOnDeletion"] = true;
  if (work.object.is_terminating()) {
    body["metadata"]["annotations"][k_preserved_late_annotation] = "true";
  }
  for (std::size_t i = 0; i < work.manifests.size(); ++i) {
    Json& meta = body["spec"]["workload"]["manifests"][i]["metadata"];
    // When a suspended Work is deleted, Karmada would apply its pending change even to an object
    // that Karmada no longer manages. The conflict resolution "abort" prevents that.
    if (work.suspended) {
      meta["annotations"][k_conflict_annotation] = "abort";
    }
    // The execution controller copies this label to the member object when it releases the object.
    if (needs_unchecked_label(state, judged_as(state, work.object))) {
      meta["labels"][unchecked_label(state.name)] = state.attachment.control_plane;
    }
  }
  return steps::update(k_control_plane, kinds::k_work, work.object, body,
                       "so that its object stays on the member");
}

/// Does the execution controller's work for a deleted Work: deletes the member objects if their
/// verdict allows that, and otherwise removes Karmada's labels and annotations from them.
Plan delete_or_release_objects(View& view, const DetachState& state, const Work& work) {
  const Endpoint& member = *state.reachable_member;
  if (state.is_managed_elsewhere(work)) {
    return {};
  }
  if (work.preserve || state.keeps_objects(work)) {
    Work kept = work;
    kept.preserve = true;
    return delete_resources(view, member, kept, state.member_read_mode());
  }
  Plan plan;
  for (const Object& manifest : work.manifests) {
    const auto found = find_in_any_version(view, member, manifest, state.member_read_mode());
    if (found.is_unknown()) {
      plan.await(found.unknown());
    } else if (is_active(found) && is_managed_by(*found->live, work)) {
      plan.steps.push_back(removal::delete_copy(judged_as(state, work.object).verdict, member,
                                                found->ref.type, *found->live));
    }
  }
  return plan;
}

bool is_agent_dead(View& view, Plan& plan, const DetachState& state) {
  const auto& agents = state.agents;
  const auto is_stopped = [](const Agent& agent) {
    return integer_at(agent.deployment.json(), "spec.replicas") == 0;
  };
  if (!agents.empty() && std::all_of(agents.begin(), agents.end(), is_stopped)) {
    return true;
  }
  const std::string ns = agents.empty() ? k_system_namespace : agents.front().lease_namespace;
  // An agent without leader election has no election Lease, so check the cluster's heartbeat Lease.
  if (view.get(k_control_plane, {kinds::k_lease, ns, agent_lease_name(state.name)}, ReadMode::watch)
          .is_absent()) {
    return has_no_leader(view, plan, k_cluster_namespace, state.name);
  }
  return has_no_leader(view, plan, ns, agent_lease_name(state.name));
}

/// Whether no execution controller can process the deletion of this member's Works: the Cluster is
/// gone or not Ready, or the agent (pull) or the controller-manager (push) is not running.
bool is_execution_controller_down(View& view, Plan& plan, const DetachState& state) {
  const auto cluster = view.get(k_control_plane, state.cluster_ref(), ReadMode::watch);
  if (cluster.is_absent() || (cluster.is_present() && !read_cluster(*cluster).is_ready())) {
    return true;
  }
  return state.mode == SyncMode::pull ? is_agent_dead(view, plan, state)
                                      : is_manager_down(view, plan, state.name);
}

std::string describe_work(const Work& work) {
  return work.manifests.empty()
             ? work.object.name()
             : fmt::format("{} (Work {})", describe_manifest(work.manifests.front()),
                           work.object.name());
}

/// Removes the execution controller's finalizer from a terminating Work that preserves its objects.
/// Karmada's execution controller never removes that finalizer if the object is missing or not
/// managed. The controller still gets `k_execution_controller_grace` to release a managed object
/// first, so that none of its writes can land after this command's.
Plan release_preserved(View& view, const DetachState& state, const Work& work) {
  const Step release =
      update_work_finalizer(work.object, k_work_finalizer, false,
                            "its finalizer has nothing left to clean up on the member");
  if (!state.reachable_member) {
    return has_never_been_applied(work) ? Plan::of(release) : Plan();
  }
  Plan own = delete_or_release_objects(view, state, work);
  if (own.is_settled()) {
    return Plan::of(release);
  }
  const Time due = view.since("objects that stay are still marked") + k_execution_controller_grace;
  return view.now() >= due ? own : Plan{.requeue_at = due};
}

/// The next write towards deleting a Work. If its objects are to stay, the Work is first set to
/// preserve them. A controller may revert that at any moment, so the deletion is then conditional
/// on the resourceVersion that was read. With `adds_finalizer`, the Work gets the detach finalizer
/// before it is deleted.
Plan next_deletion_step(View& view, const DetachState& state, const Object& object,
                        bool adds_finalizer) {
  const Work work = read_work(object);
  const bool keeps_objects = state.keeps_objects(work);
  if (keeps_objects && !work.preserve) {
    const auto last = view.last_write_result(k_control_plane, object.ref(kinds::k_work));
    if (last && last->result && *last->result && !read_work(**last->result).preserve) {
      return Plan::failing(
          {.cluster = k_control_plane.cluster,
           .object = describe(object.ref(kinds::k_work)),
           .cause = "the control plane drops the field preserveResourcesOnDeletion, so deleting "
                    "this Work would delete its object on the member",
           .next = "upgrade Karmada to 1.12 or later"});
    }
    return Plan::of(set_preserve_on_deletion(state, work, adds_finalizer));
  }
  if (adds_finalizer) {
    return Plan::of(update_work_finalizer(object, k_detach_finalizer, true,
                                          "so that Karmada cannot recreate it"));
  }
  if (object.is_terminating()) {
    return {};
  }
  // Karmada applies the manifest when it releases an object that it still manages, which would
  // apply the suspended change. So release the object before the Work is deleted.
  if (keeps_objects && work.suspended && state.reachable_member) {
    if (Plan own = delete_or_release_objects(view, state, work); !own.is_settled()) {
      return own;
    }
  }
  Step step = removal::delete_work(
      removal::judge_detached_work(judged_as(state, object).verdict, work), object);
  if (keeps_objects || object.has_finalizer(k_detach_finalizer)) {
    step.write.if_resource_version = object.meta().resource_version;
  }
  return Plan::of(std::move(step));
}

/// The wait for a controller to finalize the Works of these objects.
Error unfinalized_works_error(const DetachState& state, const std::vector<std::string>& objects) {
  const char* controller = state.mode == SyncMode::pull ? "its agent" : "the controller-manager";
  const std::string names = kubeio::first_few(objects);
  const std::string undone = state.keeps_workloads
                                 ? "released " + names + ", which will stay on the member"
                                 : "removed " + names + " from the member";
  return {.cluster = state.name,
          .cause = fmt::format("{} has not {}; their Works still have the finalizer {}", controller,
                               undone, k_work_finalizer),
          .next = state.wait_advice(state.keeps_workloads
                                        ? "check that the member is up"
                                        : "check that the member is up and accepts the deletions",
                                    "detach without waiting for them")};
}

/// Gets the execution controller's finalizer off these terminating Works. It waits for that
/// controller if one is running, and otherwise does the controller's work if the member is
/// reachable. With `--force` it finally removes the finalizer whatever is left on the member.
Plan finalize_works(View& view, const DetachState& state, const Objects& works) {
  Plan plan;
  if (works.empty()) {
    return plan;
  }
  const bool is_controller_down = is_execution_controller_down(view, plan, state);
  const bool nobody_can_delete = state.is_lost || (is_controller_down && !state.reachable_member);
  const bool gives_up = state.force && (nobody_can_delete || view.now() >= state.force_at);
  std::vector<std::string> waiting;
  for (const Object& object : works) {
    const Work work = read_work(object);
    if (gives_up) {
      // If the member is reachable, `clean_up_member_objects` deletes the objects later.
      if (!state.reachable_member && !state.is_lost && !state.keeps_objects(work)) {
        note_left_on_member(plan, state, judged_as(state, object));
      }
      plan.steps.push_back(update_work_finalizer(object, k_work_finalizer, false,
                                                 "--force does not wait for the member"));
    } else if (state.reachable_member && is_controller_down) {
      Plan own = delete_or_release_objects(view, state, work);
      if (own.is_settled()) {
        own.steps.push_back(
            update_work_finalizer(object, k_work_finalizer, false,
                                  "this command has done its finalizer's cleanup on the member"));
      }
      plan.merge(std::move(own));
    } else {
      Plan own = work.preserve ? release_preserved(view, state, work) : Plan();
      if (own.steps.empty()) {
        waiting.push_back(describe_work(work));
      }
      plan.merge(std::move(own));
    }
  }
  if (!waiting.empty()) {
    plan.waits.push_back(unfinalized_works_error(state, waiting));
  }
  if (state.force) {
    plan.requeue_by(std::max(state.force_at, view.now() + 100ms));
    // With `--force`, a write that the member refuses must not end the detach. The Work is given up
    // at `force_at` instead.
    for (Step& step : plan.steps) {
      step.optional = step.endpoint != k_control_plane;
    }
    if (!gives_up && plan.waits.empty()) {
      plan.waits.push_back({.cluster = state.name, .cause = "its workloads are being removed"});
    }
  }
  return plan;
}

/// The member's Works, once every one has a verdict. Until then it returns nothing, and adds what
/// it is waiting for to the plan.
std::optional<Objects> judged_works(View& view, Plan& plan, DetachState& state) {
  const auto works = view.list(k_control_plane, state.works_query(), ReadMode::watch);
  if (works.is_present()) {
    return judge_late_works(view, plan, state, *works) ? std::optional(*works) : std::nullopt;
  }
  // The agent loses its permission to list Works when the execution namespace is deleted.
  const bool is_denied = works.has_failed() && kubeio::is_denied(works.unknown().error);
  if (!state.agent_credentials || !is_denied) {
    plan.await(works.unknown());
  }
  return std::nullopt;
}

/// The binding with the status of a finished Job taken from the Work, since the binding's
/// aggregated status lags behind the Work's.
Binding with_status_of(const Object& binding, const Work& work, const std::string& cluster) {
  Json body = binding.json();
  if (removal::has_finished_job(work.object)) {
    Json report = manifest_status(work.object);
    report["clusterName"] = cluster;
    body["status"]["aggregatedStatus"] = Json::array({report});
  }
  return read_binding(Object(std::move(body)));
}

/// Whether the Work must be held and deleted before the Cluster because its objects stay. A Work
/// whose policy sets `preserveResourcesOnDeletion` leaves its objects anyway. It is still held if
/// the member is reachable, since it could otherwise be deleted with the Cluster while its objects
/// still have Karmada's labels and annotations.
bool must_be_held(const DetachState& state, const Work& work) {
  return state.keeps_objects(work) &&
         (state.keeps_workloads || !work.preserve || state.reachable_member ||
          work.object.has_finalizer(k_detach_finalizer));
}

}  // namespace

Plan stop_finished_jobs(View& view, const DetachState& state) {
  Plan plan;
  for (const Work& work : state.works) {
    const bool is_job = !work.manifests.empty() && work.manifests.front().text("kind") == "Job";
    const auto binding = is_job && !state.agent_credentials
                             ? binding_of_work(view, work.object, ReadMode::once)
                             : Absent();
    if (binding.is_unknown()) {
      plan.await(binding.unknown());
    } else if (binding.is_present()) {
      const Binding current = with_status_of(*binding, work, state.name);
      if (auto step = removal::stop_rescheduling(current, state.name)) {
        plan.steps.push_back(std::move(*step));
      }
    }
  }
  if (plan.steps.empty()) {
    return plan;
  }
  const auto can_suspend = removal::can_suspend_scheduling(view);
  if (can_suspend.is_unknown()) {
    return Plan::awaiting(can_suspend.unknown());
  }
  // Without the field, the preflight has checked that no other cluster can run these Jobs.
  return *can_suspend ? plan : Plan();
}

Plan delete_works_before_cluster(View& view, DetachState& state) {
  Plan plan = yield_to_keep_workloads(view, state);
  const auto works = plan.is_settled() ? judged_works(view, plan, state) : std::nullopt;
  if (!works) {
    return plan;
  }
  const DeletionOrder order(view, state, *works);
  plan.merge(order.waits());
  const bool deletes_all = must_delete_all_works_first(state) || order.is_required();
  Objects terminating;
  for (const Object& object : *works) {
    const Work work = read_work(object);
    const bool goes_before_cluster = deletes_all || must_be_held(state, work);
    if (!goes_before_cluster || order.must_wait(work, plan)) {
      continue;
    }
    const bool adds_finalizer =
        !object.is_terminating() && !object.has_finalizer(k_detach_finalizer);
    if (Plan next = next_deletion_step(view, state, object, adds_finalizer); !next.is_settled()) {
      plan.merge(std::move(next));
    } else if (object.has_finalizer(k_work_finalizer)) {
      terminating.push_back(object);
    }
  }
  return plan.merge(finalize_works(view, state, terminating));
}

Plan hold_remaining_works(View& view, DetachState& state) {
  Plan plan;
  const auto works = judged_works(view, plan, state);
  for (const Object& work : works.value_or(Objects())) {
    if (!work.is_terminating() && !work.has_finalizer(k_detach_finalizer) &&
        is_held_until_objects_gone(state, read_work(work))) {
      plan.steps.push_back(
          update_work_finalizer(work, k_detach_finalizer, true,
                                "so that it stays until its objects on the member are deleted"));
    }
  }
  return plan;
}

Plan release_held_works(View& view, const DetachState& state) {
  const auto works = view.list(k_control_plane, state.works_query(), ReadMode::watch);
  if (works.is_unknown()) {
    return Plan::awaiting(works.unknown());
  }
  Plan plan;
  for (const Object& work : *works) {
    if (!work.has_finalizer(k_detach_finalizer) || !state.judged.contains(work.name())) {
      continue;
    }
    Plan own = state.force ? Plan() : delete_or_release_objects(view, state, read_work(work));
    if (own.is_settled()) {
      own.steps.push_back(
          update_work_finalizer(work, k_detach_finalizer, false,
                                "the detach has finished with its objects on the member"));
    }
    plan.merge(std::move(own));
  }
  return plan;
}

Plan delete_remaining_works(View& view, DetachState& state) {
  Plan plan;
  const auto works = judged_works(view, plan, state);
  if (!works) {
    return plan;
  }
  Objects terminating;
  for (const Object& work : *works) {
    if (work.has_finalizer(k_detach_finalizer) &&
        !is_held_until_objects_gone(state, read_work(work))) {
      plan.steps.push_back(update_work_finalizer(
          work, k_detach_finalizer, false,
          "the Cluster is being deleted, so Karmada can no longer recreate the Work"));
    } else if (!work.is_terminating()) {
      // The namespace controller would delete the Work too, but it waits five seconds first, and
      // takes five more to notice that the Work is gone.
      plan.merge(next_deletion_step(view, state, work, false));
    } else if (work.has_finalizer(k_work_finalizer)) {
      // A Work that was created at the last moment was deleted with the Cluster, and may still have
      // to be set to preserve its objects.
      Plan saving = next_deletion_step(view, state, work, false);
      if (saving.is_settled()) {
        terminating.push_back(work);
      }
      plan.merge(std::move(saving));
    }
  }
  return plan.merge(finalize_works(view, state, terminating));
}

Plan clean_up_member_objects(View& view, const DetachState& state) {
  const Endpoint& member = *state.reachable_member;
  Plan plan;
  for (const Work& work : state.works) {
    // If another control plane shares the member, leave the impersonator's RBAC objects unchanged.
    if ((state.shares_member && is_impersonator_work(work)) || state.is_managed_elsewhere(work)) {
      continue;
    }
    Plan part = work.preserve || state.keeps_objects(work)
                    ? remove_karmada_metadata(view, member, work, state.member_read_mode())
                    : delete_or_release_objects(view, state, work);
    for (Error& wait : part.waits) {
      // The Work may be gone, so after a timeout only this message names the object.
      wait.object = describe_work(work);
    }
    plan.merge(std::move(part));
  }
  for (const ResourceType& type : {kinds::k_cluster_role_binding, kinds::k_cluster_role}) {
    const auto seen = view.get(member, {type, "", k_impersonator}, ReadMode::once);
    if (!seen.is_present() || seen->is_terminating() || seen->label(k_system_label) != "true") {
      continue;
    }
    if (state.shares_member && seen->label(k_managed_label).empty()) {
      plan.steps.push_back(steps::patch(member, type, *seen,
                                        {{"metadata", {{"labels", {{k_managed_label, "true"}}}}}},
                                        "another control plane still manages it"));
    } else if (!state.shares_member && plan.is_settled()) {
      plan.steps.push_back(
          steps::remove(member, type, *seen, "no control plane is left to use it"));
    }
  }
  for (Step& step : plan.steps) {
    step.optional = true;
  }
  return plan;
}

}  // namespace core
