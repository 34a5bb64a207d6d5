#include "core/operations/detach/delete_works.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "core/api/well_known_labels.hpp"
#include "core/controllers/execution/delete_resources.hpp"
#include "core/election/leases.hpp"
#include "core/engine/plan/steps.hpp"
#include "core/helper/member_object.hpp"
#include "core/operations/detach/keep_workloads.hpp"
#include "core/operations/detach/order.hpp"
#include "core/operations/detach/preview.hpp"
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
constexpr Duration k_executors_turn = 3s;

/// Whether the member's mode or state requires every Work to be deleted before the Cluster. See
/// `withdraw_held` for the reasons.
bool holds_all(const Departure& departure) {
  return departure.cluster && !departure.is_lost &&
         (!departure.reach || departure.mode == SyncMode::pull || !departure.cluster->is_ready());
}

/// Whether the Work is held until this command has seen that its member objects are gone. If the
/// member stops being Ready while its Cluster is terminating, the controller-manager drops the
/// Works without deleting their objects, and nothing else would say which objects those were.
bool is_kept_as_record(const Departure& departure, const Work& work) {
  return departure.reach && departure.mode == SyncMode::push && !work.preserve &&
         !departure.spares(work) && !is_impersonators(work);
}

const removal::JudgedWork& judged_as(const Departure& departure, const Object& work) {
  return departure.judged.at(work.name());
}

/// Sets the finalizers with an update, since the agent's credentials may update Works but not patch
/// them.
Step with_finalizers(const Object& work, const std::vector<std::string>& finalizers,
                     std::string reason) {
  Json body = work.json();
  body["metadata"]["finalizers"] = finalizers;
  return steps::update(k_hub, kinds::k_work, work, body, std::move(reason));
}

Step without(const Object& work, const char* finalizer, std::string reason) {
  auto finalizers = work.meta().finalizers;
  std::erase(finalizers, finalizer);
  return with_finalizers(work, finalizers, std::move(reason));
}

/// Sets `preserveResourcesOnDeletion` and the finalizers on a Work whose member objects are to
/// stay.
Step preserving(const Departure& departure, const Work& work,
                const std::vector<std::string>& finalizers) {
  Json body = work.object.json();
  body["metadata"]["finalizers"] = finalizers;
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
    if (stays_on_record(departure, judged_as(departure, work.object))) {
      meta["labels"][unchecked_label(departure.name)] = departure.attachment.control_plane;
    }
  }
  return steps::update(k_hub, kinds::k_work, work.object, body,
                       "so that its object stays on the member");
}

/// Does the execution controller's work for a deleted Work: deletes the member objects if their
/// verdict allows that, and otherwise removes Karmada's labels and annotations from them.
Plan carry_out(View& view, const Departure& departure, const Work& work) {
  const Site& member = *departure.reach;
  if (departure.is_anothers(work)) {
    return {};
  }
  if (work.preserve || departure.spares(work)) {
    Work kept = work;
    kept.preserve = true;
    return withdraw(view, member, kept, departure.keep_copies());
  }
  Plan plan;
  for (const Object& manifest : work.manifests) {
    const auto found = find_in_any_version(view, member, manifest, departure.keep_copies());
    if (found.is_unknown()) {
      plan.await(found.unknown());
    } else if (found.is_present() && found->live && !found->live->is_terminating() &&
               is_managed_by(*found->live, work)) {
      plan.steps.push_back(removal::delete_copy(judged_as(departure, work.object).verdict, member,
                                                found->ref.type, *found->live));
    }
  }
  return plan;
}

bool is_agent_dead(View& view, Plan& plan, const Departure& departure) {
  const auto& agents = departure.agents;
  const auto is_stopped = [](const Agent& agent) {
    return kubeio::integer_at(agent.deployment.json(), "spec.replicas") == 0;
  };
  if (!agents.empty() && std::all_of(agents.begin(), agents.end(), is_stopped)) {
    return true;
  }
  const std::string ns = agents.empty() ? k_system_namespace : agents.front().lease_namespace;
  // An agent without leader election has no election Lease, so check the cluster's heartbeat Lease.
  if (view.get(k_hub, {kinds::k_lease, ns, agent_lease_name(departure.name)}, Keep::current)
          .is_absent()) {
    return is_vacant(view, plan, k_cluster_namespace, departure.name);
  }
  return is_vacant(view, plan, ns, agent_lease_name(departure.name));
}

/// Whether no execution controller can process the deletion of this member's Works: the Cluster is
/// gone or not Ready, or the agent (pull) or the controller-manager (push) is not running.
bool is_executor_out(View& view, Plan& plan, const Departure& departure) {
  const auto cluster = view.get(k_hub, departure.cluster_ref(), Keep::current);
  if (cluster.is_absent() || (cluster.is_present() && !read_cluster(*cluster).is_ready())) {
    return true;
  }
  return departure.mode == SyncMode::pull ? is_agent_dead(view, plan, departure)
                                          : is_manager_out(view, plan, departure.name);
}

std::string describe_work(const Work& work) {
  return work.manifests.empty()
             ? work.object.name()
             : fmt::format("{} (Work {})", describe_manifest(work.manifests.front()),
                           work.object.name());
}

/// Removes the execution controller's finalizer from a terminating Work that preserves its objects.
/// Karmada's execution controller never removes that finalizer if the object is missing or not
/// managed. The controller still gets `k_executors_turn` to release a managed object first, so that
/// none of its writes can land after this command's.
Plan release_preserved(View& view, const Departure& departure, const Work& work) {
  const Step release = without(work.object, k_work_finalizer,
                               "its finalizer has nothing left to clean up on the member");
  if (!departure.reach) {
    return may_be_applied(work) ? Plan() : Plan::of(release);
  }
  Plan own = carry_out(view, departure, work);
  if (own.is_settled()) {
    return Plan::of(release);
  }
  const Time due = view.since("objects that stay are still marked") + k_executors_turn;
  return view.now() >= due ? own : Plan{.revisit = due};
}

/// The next write towards deleting a Work. If its objects are to stay, the Work is first set to
/// preserve them. A controller may revert that at any moment, so the deletion is then conditional
/// on the resourceVersion that was read.
Plan next_deletion_step(View& view, const Departure& departure, const Object& object,
                        const std::vector<std::string>& finalizers) {
  const Work work = read_work(object);
  const bool spares = departure.spares(work);
  if (spares && !work.preserve) {
    const auto last = view.answer(k_hub, object.ref(kinds::k_work));
    if (last && last->result && *last->result && !read_work(**last->result).preserve) {
      return Plan::failing(
          {.cluster = k_hub.cluster,
           .object = describe(object.ref(kinds::k_work)),
           .cause = "the control plane drops the field preserveResourcesOnDeletion, so deleting "
                    "this Work would delete its object on the member",
           .next = "upgrade Karmada to 1.12 or later"});
    }
    return Plan::of(preserving(departure, work, finalizers));
  }
  if (finalizers != object.meta().finalizers) {
    return Plan::of(with_finalizers(object, finalizers, "so that Karmada cannot recreate it"));
  }
  if (object.is_terminating()) {
    return {};
  }
  // Karmada applies the manifest when it releases an object that it still manages, which would
  // apply the suspended change. So release the object before the Work is deleted.
  if (spares && work.suspended && departure.reach) {
    if (Plan own = carry_out(view, departure, work); !own.is_settled()) {
      return own;
    }
  }
  Step step = removal::delete_work(
      removal::judge_detached_work(judged_as(departure, object).verdict, work), object);
  if (spares || object.has_finalizer(k_hold_finalizer)) {
    step.write.if_resource_version = object.meta().resource_version;
  }
  return Plan::of(std::move(step));
}

/// Gets the execution controller's finalizer off these terminating Works. It waits for that
/// controller if one is running, and otherwise does the controller's work if the member is
/// reachable. With `--force` it finally removes the finalizer whatever is left on the member.
Plan see_through(View& view, const Departure& departure, const Objects& works, Time overdue) {
  Plan plan;
  if (works.empty()) {
    return plan;
  }
  const bool is_out = is_executor_out(view, plan, departure);
  const bool gives_up = departure.force && (departure.is_lost || view.now() >= overdue ||
                                            (is_out && !departure.reach));
  std::vector<std::string> waiting;
  for (const Object& object : works) {
    const Work work = read_work(object);
    if (!departure.reach && !departure.is_lost && gives_up && !departure.spares(work)) {
      note_stranded(plan, departure, judged_as(departure, object));
    }
    if (gives_up) {  // If the member is reachable, `sweep_member` deletes the objects later.
      plan.steps.push_back(
          without(object, k_work_finalizer, "--force does not wait for the member"));
    } else if (departure.reach && is_out) {
      Plan own = carry_out(view, departure, work);
      if (own.is_settled()) {
        own.steps.push_back(without(object, k_work_finalizer,
                                    "this command has done its finalizer's cleanup on the member"));
      }
      plan.merge(std::move(own));
    } else {
      Plan own = work.preserve ? release_preserved(view, departure, work) : Plan();
      if (own.steps.empty()) {
        waiting.push_back(describe_work(work));
      }
      plan.merge(std::move(own));
    }
  }
  if (!waiting.empty()) {
    plan.waits.push_back(
        {.cluster = departure.name,
         .cause = fmt::format(
             "{} has not removed {} from the member; their Works still have the finalizer {}",
             departure.mode == SyncMode::pull ? "its agent" : "the controller-manager",
             kubeio::first_few(waiting), k_work_finalizer),
         .next = "check that the member is up and accepts the deletions, then run the same command "
                 "again; or add --force to detach without waiting for them"});
  }
  if (departure.force) {
    plan.revisit_at(std::max(overdue, view.now() + 100ms));
    // With `--force`, a write that the member refuses must not end the detach. The Work is given up
    // at `overdue` instead.
    for (Step& step : plan.steps) {
      step.optional = step.site != k_hub;
    }
    if (!gives_up && plan.waits.empty()) {
      plan.waits.push_back({.cluster = departure.name, .cause = "its workloads are being removed"});
    }
  }
  return plan;
}

/// The member's Works, once every one has a verdict. Until then it returns nothing, and adds what
/// it is waiting for to the plan.
std::optional<Objects> judged_works(View& view, Plan& plan, Departure& departure) {
  const auto works = view.list(k_hub, departure.works_query(), Keep::current);
  if (works.is_present()) {
    return judge_late_works(view, plan, departure, *works) ? std::optional(*works) : std::nullopt;
  }
  // The agent loses its permission to list Works when the execution namespace is deleted.
  if (!departure.borrowed || !works.has_failed() || !kubeio::is_denied(works.unknown().error)) {
    plan.await(works.unknown());
  }
  return std::nullopt;
}

/// The binding with the status of a finished Job taken from the Work, since the binding's
/// aggregated status lags behind the Work's.
Binding with_status_of(const Object& binding, const Work& work, const std::string& cluster) {
  Json body = binding.json();
  if (removal::has_finished_job(work.object)) {
    Json report = *kubeio::items_at(work.object.json(), "status.manifestStatuses").front();
    report["clusterName"] = cluster;
    body["status"]["aggregatedStatus"] = Json::array({report});
  }
  return read_binding(Object(std::move(body)));
}

/// Whether the Work must be held and deleted before the Cluster because its objects stay. A Work
/// whose policy sets `preserveResourcesOnDeletion` leaves its objects anyway. It is still held if
/// the member is reachable, since it could otherwise be deleted with the Cluster while its objects
/// still have Karmada's labels and annotations.
bool must_be_held(const Departure& departure, const Work& work) {
  return departure.spares(work) && (departure.keeps_workloads || !work.preserve ||
                                    departure.reach || work.object.has_finalizer(k_hold_finalizer));
}

}  // namespace

Plan stop_finished_jobs(View& view, const Departure& departure) {
  Plan plan;
  for (const Work& work : departure.works) {
    const bool is_job = !work.manifests.empty() && work.manifests.front().text("kind") == "Job";
    const auto binding =
        is_job && !departure.borrowed ? binding_of_work(view, work.object, Keep::once) : Absent();
    if (binding.is_unknown()) {
      plan.await(binding.unknown());
    } else if (binding.is_present()) {
      const Binding current = with_status_of(*binding, work, departure.name);
      if (auto step = removal::stop_rescheduling(current, departure.name)) {
        plan.steps.push_back(std::move(*step));
      }
    }
  }
  return plan;
}

Plan withdraw_held(View& view, Departure& departure, Time overdue) {
  Plan plan = yield_to_keeping(view, departure);
  const auto works = plan.is_settled() ? judged_works(view, plan, departure) : std::nullopt;
  if (!works) {
    return plan;
  }
  const DeletionOrder order(view, departure, *works, overdue);
  plan.merge(order.waits());
  const bool withdraws_all = holds_all(departure) || order.matters();
  Objects leaving;
  for (const Object& work : *works) {
    if (!withdraws_all && !must_be_held(departure, read_work(work))) {
      continue;
    }
    if (order.holds_back(read_work(work), plan)) {
      continue;
    }
    auto finalizers = work.meta().finalizers;
    if (!work.is_terminating() && !work.has_finalizer(k_hold_finalizer)) {
      finalizers.emplace_back(k_hold_finalizer);
    }
    if (Plan next = next_deletion_step(view, departure, work, finalizers); !next.is_settled()) {
      plan.merge(std::move(next));
    } else if (work.has_finalizer(k_work_finalizer)) {
      leaving.push_back(work);
    }
  }
  return plan.merge(see_through(view, departure, leaving, overdue));
}

Plan hold_records(View& view, Departure& departure) {
  Plan plan;
  const auto works = judged_works(view, plan, departure);
  for (const Object& work : works.value_or(Objects())) {
    if (!work.is_terminating() && !work.has_finalizer(k_hold_finalizer) &&
        is_kept_as_record(departure, read_work(work))) {
      auto finalizers = work.meta().finalizers;
      finalizers.emplace_back(k_hold_finalizer);
      plan.steps.push_back(with_finalizers(
          work, finalizers, "so that it stays until its objects on the member are deleted"));
    }
  }
  return plan;
}

Plan release_records(View& view, const Departure& departure) {
  const auto works = view.list(k_hub, departure.works_query(), Keep::current);
  if (works.is_unknown()) {
    return Plan::awaiting(works.unknown());
  }
  Plan plan;
  for (const Object& work : *works) {
    if (!work.has_finalizer(k_hold_finalizer) || !departure.judged.contains(work.name())) {
      continue;
    }
    Plan own = departure.force ? Plan() : carry_out(view, departure, read_work(work));
    if (own.is_settled()) {
      own.steps.push_back(without(work, k_hold_finalizer,
                                  "the detach has finished with its objects on the member"));
    }
    plan.merge(std::move(own));
  }
  return plan;
}

Plan clear_works(View& view, Departure& departure, Time overdue) {
  Plan plan;
  const auto works = judged_works(view, plan, departure);
  if (!works) {
    return plan;
  }
  Objects leaving;
  for (const Object& work : *works) {
    if (work.has_finalizer(k_hold_finalizer) && !is_kept_as_record(departure, read_work(work))) {
      plan.steps.push_back(
          without(work, k_hold_finalizer,
                  "the Cluster is being deleted, so Karmada can no longer recreate the Work"));
    } else if (!work.is_terminating()) {
      // The namespace controller would delete the Work too, but it waits five seconds first, and
      // takes five more to notice that the Work is gone.
      plan.merge(next_deletion_step(view, departure, work, work.meta().finalizers));
    } else if (work.has_finalizer(k_work_finalizer)) {
      // A Work that was created at the last moment was deleted with the Cluster, and may still have
      // to be set to preserve its objects.
      Plan saving = next_deletion_step(view, departure, work, work.meta().finalizers);
      if (saving.is_settled()) {
        leaving.push_back(work);
      }
      plan.merge(std::move(saving));
    }
  }
  return plan.merge(see_through(view, departure, leaving, overdue));
}

Plan sweep_member(View& view, const Departure& departure) {
  Plan plan;
  for (const Work& work : departure.works) {
    // If another control plane shares the member, leave the impersonator's RBAC objects unchanged.
    if ((!departure.shares_member || !is_impersonators(work)) && !departure.is_anothers(work)) {
      Plan part = work.preserve || departure.spares(work)
                      ? unmark(view, *departure.reach, work, departure.keep_copies())
                      : carry_out(view, departure, work);
      for (Error& wait : part.waits) {
        // The Work may be gone, so after a timeout only this message names the object.
        wait.object = describe_work(work);
      }
      plan.merge(std::move(part));
    }
  }
  for (const ResourceType& type : {kinds::k_cluster_role_binding, kinds::k_cluster_role}) {
    const auto seen = view.get(*departure.reach, {type, "", k_impersonator}, Keep::once);
    if (!seen.is_present() || seen->is_terminating() || seen->label(k_system_label) != "true") {
      continue;
    }
    if (departure.shares_member && seen->label(k_managed_label).empty()) {
      plan.steps.push_back(steps::patch(*departure.reach, type, *seen,
                                        {{"metadata", {{"labels", {{k_managed_label, "true"}}}}}},
                                        "another control plane still manages it"));
    } else if (!departure.shares_member && plan.is_settled()) {
      plan.steps.push_back(
          steps::remove(*departure.reach, type, *seen, "no control plane is left to use it"));
    }
  }
  for (Step& step : plan.steps) {
    step.optional = true;
  }
  return plan;
}

}  // namespace core
