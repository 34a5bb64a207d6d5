#include "core/controllers/binding/binding_controller.hpp"

#include <algorithm>
#include <map>
#include <set>

#include <fmt/core.h>

#include "core/api/kinds.hpp"
#include "core/api/names.hpp"
#include "core/api/work.hpp"
#include "core/api/work_name.hpp"
#include "core/controllers/binding/delete_work.hpp"
#include "core/controllers/binding/job_progress.hpp"
#include "core/controllers/binding/namespace_and_auth_works.hpp"
#include "core/controllers/binding/recreate_work.hpp"
#include "core/controllers/binding/recreation_delay.hpp"
#include "core/controllers/binding/status_aggregation.hpp"
#include "core/controllers/detector/binding_collector.hpp"
#include "core/controllers/detector/wrongly_deleted_binding.hpp"
#include "core/controllers/execution/delete_resources.hpp"
#include "core/controllers/placement/failover.hpp"
#include "core/engine/plan/events.hpp"
#include "core/engine/plan/steps.hpp"
#include "core/helper/find_template.hpp"
#include "core/helper/indexes.hpp"
#include "core/helper/object_edit.hpp"
#include "core/helper/policy_schema.hpp"
#include "core/helper/rbac.hpp"
#include "core/interpreter/removed_scripts.hpp"
#include "core/removal/requested.hpp"
#include "core/works/work_for_binding.hpp"
#include "core/works/work_report.hpp"
#include "kubeio/base/text.hpp"

namespace core {
namespace {

constexpr const char* k_multi_cluster_service_label = "multiclusterservice.karmada.io/permanent-id";
/// How long a Work must look orphaned before it is deleted. This is far longer than one informer
/// lags behind another.
constexpr Duration k_orphan_grace = 30s;

/// Whether the controllers leave the Work alone, because it is terminating or a detach holds it.
bool is_terminating_or_detaching(const Object& work) {
  return work.is_terminating() || work.has_finalizer(k_detach_finalizer);
}

/// Whether the binding may overwrite an existing Work. Karmada's naming can give two templates the
/// same binding name and Work name, so the Work may hold the other template's manifest.
bool may_take_over(const Object& work, const Binding& binding) {
  const TemplateRef work_template = template_of_work(work);
  return work.label(binding.id_label()) == binding.id ||
         is_same_template(work_template, binding.resource) ||
         binding_ref(work_template.kind, work_template.ns, work_template.name).name !=
             binding.object.name();
}

/// Handles a Work that may not be deleted although the binding no longer names its cluster: reports
/// the reason in an Event, and keeps the Work's `suspendDispatching` up to date.
Plan keep_orphan(View& view, const Binding& binding, const Object& work,
                 const removal::Verdict& verdict) {
  const Event event{
      "CopyKept",
      "The copy stays, although the binding no longer names its cluster: " + verdict.why()};
  Plan plan{.events = {binding_event(view, binding, event)}};
  // A single edit of a policy can both suspend dispatching to a cluster and remove that cluster
  // from the placement.
  const bool is_suspended = verdict.reason() == removal::Reason::suspended;
  if (is_suspended != kubeio::flag_at(work.json(), "spec.suspendDispatching")) {
    plan.steps.push_back(steps::patch(k_control_plane, kinds::k_work, work,
                                      {{"spec", {{"suspendDispatching", is_suspended}}}},
                                      verdict.why()));
  }
  return plan;
}

/// Deletes a Work that the binding no longer wants, if `removal::judge_bound_work` allows that. The
/// Work of a namespace that is propagated to every cluster is not deleted, and only loses its link
/// to the binding.
Plan delete_unwanted_work(View& view, const Binding& binding, const Object& work,
                          const Guards& guards) {
  if (is_terminating_or_detaching(work)) {
    return {};
  }
  const auto verdict = removal::judge_bound_work(binding, cluster_of_work(work.ns()));
  if (!verdict.allows()) {
    return keep_orphan(view, binding, work, verdict);
  }
  if (binding.resource.is(kinds::k_namespace)) {
    const auto ns = view.get(k_control_plane, {kinds::k_namespace, "", binding.resource.name},
                             ReadMode::watch_all);
    if (ns.is_unknown()) {
      return Plan::awaiting(ns.unknown());
    }
    if (ns.is_present() && is_auto_propagated(*ns)) {
      Json patch;
      patch["metadata"]["labels"][k_cluster_binding_id_label] = nullptr;
      patch["metadata"]["annotations"][k_cluster_binding_name_annotation] = nullptr;
      // Without an owner, the Work would not be deleted with the namespace.
      if (work.meta().owners.empty()) {
        patch["metadata"]["ownerReferences"] = owned_by(kinds::k_namespace, *ns);
      }
      return Plan::of(steps::patch(k_control_plane, kinds::k_work, work, patch,
                                   "every cluster gets the namespace, with or without a policy"));
    }
  }
  if (binding.preserve && !kubeio::flag_at(work.json(), "spec.preserveResourcesOnDeletion")) {
    return Plan::of(steps::patch(k_control_plane, kinds::k_work, work,
                                 {{"spec", {{"preserveResourcesOnDeletion", true}}}},
                                 "its binding has preserveResourcesOnDeletion"));
  }
  const auto is_direct = [&](const EvictionTask& task) {
    return task.purge_mode == PurgeMode::directly && task.cluster == cluster_of_work(work.ns());
  };
  if (work.annotation(k_await_gone_annotation).empty() &&
      std::any_of(binding.evictions.begin(), binding.evictions.end(), is_direct)) {
    return Plan::of(steps::annotate(
        k_control_plane, kinds::k_work, work, k_await_gone_annotation, "true",
        "purgeMode is Directly, so no new copy may start until this Work's copy is gone"));
  }
  return delete_work(view, work, &binding, verdict, guards);
}

/// Deletes the Works of a terminating binding, and then removes the binding's finalizer.
Plan finalize_binding(View& view, const Binding& binding, const Objects& works,
                      const Guards& guards) {
  Plan plan;
  for (const Object& work : works) {
    plan.merge(delete_unwanted_work(view, binding, work, guards));
  }
  if (plan.is_settled() && binding.object.has_finalizer(binding.finalizer())) {
    plan.steps.push_back(steps::remove_finalizers(k_control_plane, binding.type(), binding.object,
                                                  {binding.finalizer()},
                                                  "its Works are marked for deletion"));
  }
  return plan;
}

/// Creates and updates the Works of one binding from its template, cluster by cluster, and then
/// aggregates their status. This is `ensureWork` in Karmada.
class WorkSyncer {
 public:
  WorkSyncer(View& view, const WorkInputs& inputs, const Objects& works)
      : m_view(view), m_inputs(inputs), m_binding(inputs.binding) {
    for (const Object& work : works) {
      WorkPair& work_pair = m_work_pairs[cluster_of_work(work.ns())];
      (is_temporary_work(work) ? work_pair.temporary_work : work_pair.work) = work;
    }
    m_is_held = std::any_of(
        m_binding.evictions.begin(), m_binding.evictions.end(), [&](const EvictionTask& task) {
          return task.blocks_replacement() && m_binding.destination(task.cluster) == nullptr &&
                 may_run_in(task.cluster);
        });
    // The template has just been scaled up from zero, and the binding still has zero replicas.
    // Works written now would give every cluster all of the replicas.
    if (has_claim(m_binding.object) && m_binding.replicas == 0 && inputs.interpreter.replicas &&
        !kubeio::has(m_binding.object.json(), "spec.replicaRequirements")) {
      const auto replicas = inputs.interpreter.replicas(inputs.resource);
      m_is_held = m_is_held || (replicas && replicas->count > 0);
    }
  }

  Plan plan(const Guards& guards) {
    std::map<std::string, bool> is_destination;
    for (const EvictionTask& task : m_binding.evictions) {
      if (task.keeps_work()) {
        is_destination[task.cluster] = false;
      }
    }
    for (const TargetCluster& target : m_binding.destinations()) {
      is_destination[target.name] = true;
    }
    bool has_unread_cluster = false;
    for (const auto& [name, follows_template] : is_destination) {
      const auto cluster = watch_cluster(m_view, name);
      const auto is_accepting = cluster.is_present() ? accepts_works(m_view, **cluster) : false;
      if (const Unknown* unknown = first_unknown(cluster, is_accepting)) {
        m_plan.await(*unknown);
        has_unread_cluster = true;
      } else if (*is_accepting) {
        const bool is_recreating = !follows_karmada(guards) && recreate_terminating_work(**cluster);
        if (follows_template && !is_recreating) {
          ensure_work(**cluster);
        }
      }
    }
    if (has_unread_cluster) {  // The status is aggregated only once every cluster has been read.
      return m_plan;
    }
    std::vector<ClusterWork> cluster_works;
    for (const auto& [name, work_pair] : m_work_pairs) {
      if (work_pair.work && !work_pair.work->is_terminating()) {
        cluster_works.push_back(
            {name, *work_pair.work, !m_outdated.contains(name), m_dispatching.contains(name)});
      }
    }
    const bool is_changing = !m_plan.steps.empty();
    m_plan.merge({.steps = m_retries});
    return m_plan.merge(
        aggregate_status(m_view, m_inputs, cluster_works, m_write_failures, is_changing, guards));
  }

 private:
  /// Whether the binding has a Work for the cluster, or may have one that has not been read yet.
  [[nodiscard]] bool may_run_in(const std::string& cluster) const {
    return m_work_pairs.contains(cluster) ||
           !m_view.get(k_control_plane, work_ref(cluster, m_binding), ReadMode::watch_all)
                .is_absent();
  }

  /// Takes the next step in recreating a terminating Work that the binding wants again (see
  /// recreate_work.hpp). Returns true if the cluster's Work must not be written otherwise in this
  /// reconcile, which is also the case while a detach holds the Work.
  bool recreate_terminating_work(const Cluster& cluster) {
    const WorkPair& work_pair = m_work_pairs[cluster.name];
    const auto& [work, temporary_work] = work_pair;
    if ((work && work->has_finalizer(k_detach_finalizer)) ||
        (temporary_work && temporary_work->has_finalizer(k_detach_finalizer))) {
      return true;
    }
    const bool is_terminating = work && work->is_terminating();
    // On a Ready cluster it is too late: the member object is being deleted, or is already gone.
    const bool is_late = cluster.is_ready() && is_terminating &&
                         (!temporary_work || temporary_work->has_finalizer(k_work_finalizer));
    const auto step = is_late ? std::nullopt : next_recreation_step(work_pair);
    if (!step) {
      return false;
    }
    m_outdated.insert(cluster.name);
    m_plan.steps.push_back(*step);
    if (is_terminating) {
      const std::string message = fmt::format(
          "Kept the object on {}: the binding wants it again, and the deletion of its Work ({}) "
          "had not yet reached the member",
          cluster.name, work->uid());
      m_plan.events.push_back(binding_event(m_view, m_binding, {"WorkRescued", message}));
    }
    return true;
  }

  /// Whether the binding's policy has been deleted. Its existing Works are then no longer updated.
  [[nodiscard]] bool is_policy_deleted(const Object& work) const {
    return !has_claim(m_binding.object) && m_binding.required_by.empty() &&
           has_claim(first_manifest(work).value_or(Object()));
  }

  /// Reports in an Event that the cluster's Work stays missing or out of date.
  void report_sync_failure(const std::string& cluster, const std::string& message) {
    m_outdated.insert(cluster);
    m_plan.events.push_back(
        binding_event(m_view, m_binding, {"SyncWorkFailed", cluster + ": " + message, true}));
  }

  /// Reports that the cluster's Work cannot be written, in an Event and in the binding's status.
  void report_write_failure(const std::string& cluster, const std::string& cause) {
    m_write_failures[cluster] = k_work_write_failure_prefix + cause;
    report_sync_failure(cluster, m_write_failures[cluster]);
  }

  /// Creates or updates the Work for one cluster.
  void ensure_work(const Cluster& cluster) {
    auto& known = m_work_pairs[cluster.name].work;
    if ((known && is_policy_deleted(*known)) || m_inputs.job.not_started.contains(cluster.name)) {
      return;
    }
    const auto desired = build_desired_work(m_inputs, cluster);
    if (!desired) {
      Error error = desired.error();
      error.cluster = cluster.name;
      error.object = describe(m_binding.ref());
      report_sync_failure(cluster.name, error.cause);
      m_plan.await({error});
      return;
    }
    // Look the Work up by name, because a Work that an earlier binding left has another binding ID.
    const auto work = m_view.get(k_control_plane, desired->ref(), ReadMode::watch_all);
    if (auto delay = delay_recreation(m_view, cluster, desired->ref(), work)) {
      m_outdated.insert(cluster.name);
      m_plan.merge(std::move(*delay));
      return;
    }
    if (work.is_unknown() || (work.is_present() && is_terminating_or_detaching(*work))) {
      return;
    }
    if (work.is_present() && !may_take_over(*work, m_binding)) {
      report_write_failure(cluster.name, fmt::format("{} already holds another template, {}",
                                                     describe(desired->ref()),
                                                     describe_template(template_of_work(*work))));
      return;
    }
    known = work.is_present() ? std::optional(*work) : std::nullopt;
    const auto step = create_or_update_work(*desired, known ? &*known : nullptr, m_reason);
    if (step) {
      m_outdated.insert(cluster.name);
    }
    if (step && !m_is_held) {
      const auto last = m_view.last_write_result(k_control_plane, desired->ref());
      if (last && !last->result) {
        report_write_failure(cluster.name, last->result.error().cause);
        m_retries.push_back(*step);
        return;
      }
      m_plan.steps.push_back(*step);
    }
    if (cluster.is_ready() && !m_binding.is_dispatch_suspended(cluster.name)) {
      m_dispatching.insert(cluster.name);
    }
  }

  View& m_view;
  const WorkInputs& m_inputs;
  const Binding& m_binding;
  std::string m_reason = describe(m_binding.ref()) + " propagates its template to this cluster";
  std::map<std::string, WorkPair> m_work_pairs;
  std::set<std::string> m_outdated;     ///< Clusters whose Work is missing or out of date.
  std::set<std::string> m_dispatching;  ///< Ready clusters to which the Work is being dispatched.
  StringMap m_write_failures;   ///< For each cluster whose Work cannot be written, the reason.
  std::vector<Step> m_retries;  ///< Writes that were rejected and are sent again.
  /// No Work may be created or updated now, because that could start or scale up a copy too early.
  bool m_is_held = false;
  Plan m_plan;
};

/// Deletes the binding's Works for the clusters that it no longer names.
Plan delete_orphan_works(View& view, const Binding& binding, const Objects& works,
                         const Guards& guards) {
  Plan plan;
  for (const Object& work : works) {
    if (!binding.wants_work_in(cluster_of_work(work.ns()))) {
      plan.merge(delete_unwanted_work(view, binding, work, guards));
    }
  }
  return plan;
}

Plan ensure_works(View& view, const Binding& binding, const Interpreter& interpreter,
                  const Objects& works, const Guards& guards) {
  const auto type =
      view.type_of(k_control_plane, binding.resource.api_version, binding.resource.kind);
  const auto resource = template_of(view, binding);
  const auto overrides = read_overrides(view, binding.resource.ns);
  if (const Unknown* unknown = first_unknown(resource, overrides)) {
    return Plan::awaiting(*unknown);
  }
  // The template has been deleted, so the garbage collector is about to delete the binding.
  if (resource.is_absent()) {
    return delete_orphan_works(view, binding, works, guards);
  }
  const WorkInputs inputs{binding,     *type,      *resource,
                          interpreter, *overrides, read_job_progress(binding, *resource, works)};
  if (inputs.job.annotate_binding) {
    return Plan::of(*inputs.job.annotate_binding);
  }
  Plan plan = WorkSyncer(view, inputs, works).plan(guards);
  if (inputs.job.unassigned > 0 && !works.empty()) {
    const Event event{
        "CompletionsUnassigned",
        fmt::format(
            "No cluster runs {} of the Job's completions; add a cluster to the policy's placement",
            inputs.job.unassigned),
        true};
    plan.events.push_back(binding_event(view, binding, event));
  }
  return plan.merge(delete_orphan_works(view, binding, works, guards));
}

/// The reason why musterctl cannot handle the binding, or an empty string if it can.
std::string find_unsupported(const Binding& binding, const Observed<Interpreter>& interpreter) {
  if (!binding.object.label(k_multi_cluster_service_label).empty()) {
    return "musterctl does not implement multi-cluster Services";
  }
  if (std::string why = why_unsupported(binding.object); !why.empty()) {
    return why;
  }
  return interpreter.is_unknown() && interpreter.unknown().error.reason == k_unsupported
             ? interpreter.unknown().error.cause
             : "";
}

/// Decides whether an orphan Work may be deleted. `successor` is the binding, if any, that now has
/// the name of the binding that created the Work.
removal::Verdict judge_orphan_work(View& view, const Object& work,
                                   const Observed<Object>& successor) {
  if (!successor.is_present() || !may_take_over(work, read_binding(*successor))) {
    return removal::judge_unbound_work(find_template(view, template_of_work(work)));
  }
  // A successor adopts the Works that it wants. Which Works those are is known only once it has
  // been scheduled.
  const Binding binding = read_binding(*successor);
  return binding.destinations().empty()
             ? removal::judge_unbound_work(successor)
             : removal::judge_bound_work(binding, cluster_of_work(work.ns()));
}

}  // namespace

Plan reconcile_binding_works(View& view, const ObjectRef& ref, const Guards& guards) {
  const auto seen = view.get(k_control_plane, ref, ReadMode::watch_all);
  if (!seen.is_present()) {
    return seen.is_unknown() ? Plan::awaiting(seen.unknown()) : Plan();
  }
  const Binding binding = read_binding(*seen);
  const auto works = view.lookup(k_control_plane, {kinds::k_work}, k_works_by_binding, binding.id);
  if (works.is_unknown()) {
    return Plan::awaiting(works.unknown());
  }
  if (seen->is_terminating()) {
    const auto kept =
        works->empty() ? std::nullopt : keep_works_if_wrongly_deleted(view, binding, *works);
    return kept ? *kept : finalize_binding(view, binding, *works, guards);
  }
  if (binding.id.empty()) {
    return {};
  }
  if (Plan plan = collect_binding(view, binding); !plan.is_settled()) {
    return plan;
  }
  const auto interpreter = interpreter_for(view, binding);
  if (const std::string why = find_unsupported(binding, interpreter); !why.empty()) {
    const Event event{k_unsupported, "the binding's Works are left as they are: " + why, true};
    return {.events = {binding_event(view, binding, event)}};
  }
  if (interpreter.is_unknown()) {
    return Plan::awaiting(interpreter.unknown());
  }
  Plan plan = ensure_works(view, binding, *interpreter, *works, guards);
  if (!interpreter->removed_scripts.empty()) {
    const Event event{k_script_removed, describe_removed_scripts(interpreter->removed_scripts),
                      true};
    plan.events.push_back(binding_event(view, binding, event));
  }
  return plan;
}

Plan reconcile_orphan_work(View& view, const ObjectRef& ref, const Guards& guards) {
  const auto work = view.get(k_control_plane, ref, ReadMode::watch_all);
  if (!work.is_present() || is_terminating_or_detaching(*work)) {
    return {};
  }
  const auto ids = k_works_by_binding.keys(*work);
  const auto named = binding_named_by(*work);
  if (ids.empty() || !named) {
    return {};
  }
  const auto seen = view.get(k_control_plane, *named, ReadMode::watch_all);
  const char* id_label = named->ns.empty() ? k_cluster_binding_id_label : k_binding_id_label;
  const bool has_its_binding = seen.is_present() && seen->label(id_label) == ids.front();
  if (seen.is_unknown() || has_its_binding) {
    return {};
  }
  const auto verdict = judge_orphan_work(view, *work, seen);
  if (!verdict.allows()) {
    return {};
  }
  if (const Time due = view.since("stray") + k_orphan_grace; view.now() < due) {
    return {.requeue_at = due};
  }
  return delete_work(view, *work, nullptr, verdict, guards);
}

}  // namespace core
