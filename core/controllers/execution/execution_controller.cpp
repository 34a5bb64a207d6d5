#include "core/controllers/execution/execution_controller.hpp"

#include "core/api/kinds.hpp"
#include "core/api/names.hpp"
#include "core/controllers/execution/delete_resources.hpp"
#include "core/controllers/execution/owned_volumes.hpp"
#include "core/controllers/execution/work_status.hpp"
#include "core/engine/cache/worker_call.hpp"
#include "core/engine/plan/events.hpp"
#include "core/engine/plan/steps.hpp"
#include "core/helper/hints.hpp"
#include "core/helper/member_client.hpp"
#include "core/helper/object_edit.hpp"
#include "core/interpreter/removed_scripts.hpp"
#include "core/works/desired_work.hpp"
#include "core/works/work_report.hpp"

namespace core {
namespace {

/// How long a Cluster must be absent before its terminating Works lose their finalizer. This is far
/// longer than the informer of Clusters lags behind the informer of Works.
constexpr Duration k_absence_grace = 5s;

Plan reconcile_without_cluster(View& view, const Work& work) {
  if (!work.object.is_terminating()) {
    return {};
  }
  if (const Time due = view.since("its Cluster has gone") + k_absence_grace; view.now() < due) {
    return {.requeue_at = due};
  }
  return force_remove_finalizer(
      view, work.object, kinds::k_work, work.object,
      "its Cluster no longer exists; its objects may remain on the member");
}

Plan reconcile_while_unready(View& view, const Work& work, const Cluster& cluster,
                             const Guards& guards) {
  const Object& object = work.object;
  const bool is_leaving = cluster.mode == SyncMode::push && cluster.object.is_terminating();
  if (object.is_terminating() && (is_leaving || !guards.deletes_on_recovery)) {
    return force_remove_finalizer(
        view, object, kinds::k_cluster, cluster.object,
        "the cluster is being removed and is not Ready; its objects may remain on the member");
  }
  Plan plan = object.is_terminating() ? Plan() : update_dispatching_condition(view, work);
  const auto generation = applied_generation(object);
  const bool is_outdated = !find_condition(object, k_applied_condition) ||
                           (generation != 0 && generation != object.meta().generation);
  if (object.is_terminating() || (!work.suspended && is_outdated)) {
    plan.await({{.cluster = cluster.name,
                 .object = describe(object.ref(kinds::k_work)),
                 .cause = "the Work cannot be synced to the member until the cluster is Ready",
                 .next = hints::musterctl({"get", "clusters"})}});
  }
  return plan;
}

/// Updates the Work's annotation that lists the interpreter scripts of its kind. Returns `nullopt`
/// if the annotation is up to date.
std::optional<Step> record_scripts(const Work& work, const std::vector<Interpreter>& interpreters) {
  // The annotation describes one kind. Only Works that are written by hand have several manifests.
  if (interpreters.size() != 1) {
    return std::nullopt;
  }
  const std::string wanted = scripts_for_work(interpreters.front(), work.object);
  if (wanted == work.object.annotation(k_scripts_annotation)) {
    return std::nullopt;
  }
  Json body = work.object.json();
  set_annotation(body, k_scripts_annotation, wanted);
  return steps::update(k_control_plane, kinds::k_work, work.object, body,
                       "the interpreter scripts for its manifest's kind have changed");
}

Plan apply(View& view, const Endpoint& member, const Work& work, const Guards& guards) {
  std::vector<Interpreter> interpreters;
  for (const Object& manifest : work.manifests) {
    const auto interpreter =
        interpreter_for(view, manifest.text("apiVersion"), manifest.text("kind"));
    if (interpreter.is_unknown() && interpreter.unknown().error.reason == k_unsupported) {
      const Event event{k_unsupported,
                        "the member object is left as it is: " + interpreter.unknown().error.cause,
                        true};
      return {.events = {event_step(kinds::k_work, work.object, event, view.now())}};
    }
    if (interpreter.is_unknown()) {
      return Plan::awaiting(interpreter.unknown());
    }
    interpreters.push_back(with_removed_scripts(*interpreter, work.object));
  }
  if (const auto step = record_scripts(work, interpreters)) {
    return Plan::of(*step);
  }
  std::vector<ApplyResult> apply_results;
  for (std::size_t i = 0; i < interpreters.size(); ++i) {
    apply_results.push_back(
        apply_manifest(view, member, work, work.manifests[i], interpreters[i], guards));
  }
  Plan plan;
  try {
    plan = update_work_status(view, work, interpreters, apply_results);
  } catch (const CallPending& pending) {
    // A slow status script must not delay the writes to the member.
    plan = Plan::waiting(pending.wait);
  }
  for (ApplyResult& apply_result : apply_results) {
    plan.merge(std::move(apply_result.plan));
  }
  return plan;
}

/// The connection to a push member, from its stored credentials and checked against the cluster's
/// ID. The Cluster must exist.
Required<Endpoint> connect_push_member(View& view, const std::string& name) {
  const auto cluster = *watch_cluster(view, name);
  return verified_endpoint(view, *cluster, stored_endpoint(view, *cluster));
}

bool has_nothing_to_do(const Object& work) {
  if (work.is_terminating()) {
    return !work.has_finalizer(k_work_finalizer);
  }
  return work.has_finalizer(k_detach_finalizer) || is_temporary_work(work);
}

}  // namespace

Plan reconcile_work(View& view, const ObjectRef& ref, const std::optional<Endpoint>& own_member,
                    const Guards& guards) {
  const auto seen = view.get(k_control_plane, ref, ReadMode::watch);
  if (!seen.is_present() || cluster_of_work(ref.ns).empty() || has_nothing_to_do(*seen)) {
    return seen.is_unknown() ? Plan::awaiting(seen.unknown()) : Plan();
  }
  const auto found = watch_cluster(view, cluster_of_work(ref.ns));
  if (found.is_unknown()) {
    return Plan::awaiting(found.unknown());
  }
  if (found.is_absent()) {
    return own_member ? Plan() : reconcile_without_cluster(view, read_work(*seen));
  }
  const Cluster& cluster = **found;
  if (cluster.mode != (own_member ? SyncMode::pull : SyncMode::push)) {
    return {};
  }
  const Work work = read_work(*seen);
  if (!cluster.is_ready()) {
    Plan plan = reconcile_while_unready(view, work, cluster, guards);
    if (!own_member) {
      return plan;
    }
    // The agent reports owned volumes even now, because the control plane decides whether to delete
    // evicted copies as soon as the Cluster is Ready again.
    const auto member = verified_endpoint(view, cluster, *own_member);
    return member.is_present() ? report_owned_volumes(view, *member, work, std::move(plan)) : plan;
  }
  const auto member = own_member ? verified_endpoint(view, cluster, *own_member)
                                 : *view.derived<connect_push_member>(cluster.name);
  if (member.is_unknown()) {
    return Plan::awaiting(member.unknown());
  }
  if (seen->is_terminating()) {
    return reconcile_terminating_work(view, *member, work, cluster, guards);
  }
  // Apply nothing to a cluster that is being deleted. A lagging informer may still show a Work as
  // live after a detach has deleted its member object.
  if (cluster.object.is_terminating()) {
    return {};
  }
  Plan plan = apply(view, *member, work, guards);
  return own_member ? report_owned_volumes(view, *member, work, std::move(plan)) : plan;
}

}  // namespace core
