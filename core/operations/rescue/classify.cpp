#include "core/operations/rescue/classify.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "core/api/kinds.hpp"
#include "core/api/names.hpp"
#include "core/api/well_known_labels.hpp"
#include "core/api/work.hpp"
#include "core/api/work_name.hpp"
#include "core/controllers/binding/namespace_and_auth_works.hpp"
#include "core/controllers/binding/recreate_work.hpp"
#include "core/controllers/cluster/taint_controller.hpp"
#include "core/controllers/placement/binding_targets.hpp"
#include "core/controllers/placement/dependencies.hpp"
#include "core/helper/find_binding.hpp"
#include "core/helper/find_template.hpp"
#include "core/helper/hints.hpp"
#include "core/helper/indexes.hpp"
#include "core/helper/object_edit.hpp"
#include "core/operations/drain/destination.hpp"
#include "core/operations/rescue/hold.hpp"
#include "core/operations/rescue/restore_binding.hpp"
#include "kubeio/base/text.hpp"

namespace core {
namespace {

/// The Work, the temporary Work and the binding of one member object, as far as they exist.
struct RescueCandidate {
  WorkPair work_pair;
  std::optional<Binding> binding;

  [[nodiscard]] const std::optional<Object>& work_or_temporary() const {
    return work_pair.work ? work_pair.work : work_pair.temporary_work;
  }
  [[nodiscard]] bool is_being_deleted() const {
    return work_pair.temporary_work || (work_pair.work && work_pair.work->is_terminating());
  }
  [[nodiscard]] Object manifest() const {
    return first_manifest(work_or_temporary().value_or(Object())).value_or(Object());
  }
};

/// Implements `rescue_cases`.
class RescueClassifier {
 public:
  RescueClassifier(View& view, const Fleet& fleet, const Cluster& member,
                   const RescueOptions& options)
      : m_view(view),
        m_fleet(fleet),
        m_member(member),
        m_options(options),
        m_assessor(rescue_assessor(view, fleet, member)) {}

  Required<std::vector<RescueCase>> cases() {
    if (auto unknown = gather()) {
      return *unknown;
    }
    std::vector<RescueCase> all;
    for (const auto& [name, candidate] : m_candidates) {
      if (m_options.only_drain && !is_drained(candidate)) {
        continue;
      }
      auto decision = judge(candidate);
      if (decision.is_pending()) {
        return decision.unknown();
      }
      if (decision.is_unknown()) {
        decision = RescueDecision{RescueVerdict::unknown, decision.unknown().error.cause};
      }
      // An object that is already deleted is a case only if it should be recreated, or if a drain's
      // eviction task for it has to be ended. A Work that a detach holds is left to the detach.
      const bool has_drain_task = m_options.only_drain && candidate.binding &&
                                  candidate.binding->wants_work_in(m_member.name);
      const auto& work = candidate.work_or_temporary();
      const bool is_case = work ? !work->has_finalizer(k_detach_finalizer)
                                : decision->verdict <= RescueVerdict::blocked || has_drain_task;
      if (is_case) {
        all.push_back(make_case(candidate, *decision));
      }
    }
    return all;
  }

 private:
  [[nodiscard]] std::string work_name_of(const Binding& binding) const {
    return work_ref(m_member.name, binding).name;
  }

  [[nodiscard]] const EvictionTask* task_of(const RescueCandidate& candidate) const {
    return candidate.binding ? candidate.binding->eviction_from(m_member.name) : nullptr;
  }

  [[nodiscard]] bool is_drained(const RescueCandidate& candidate) const {
    const EvictionTask* task = task_of(candidate);
    return task != nullptr && task->producer == drain_producer(m_member.name);
  }

  void add_candidate(const Binding& binding) {
    const std::string name = work_name_of(binding);
    m_candidates[name] = {m_work_pairs[name], binding};
  }

  std::optional<Unknown> gather() {
    const auto works = m_view.list(
        k_control_plane, {kinds::k_work, execution_namespace(m_member.name)}, ReadMode::watch_all);
    const auto local =
        m_view.lookup(k_control_plane, {kinds::k_binding}, k_bindings_by_cluster, m_member.name);
    const auto global = m_view.lookup(k_control_plane, {kinds::k_cluster_binding},
                                      k_bindings_by_cluster, m_member.name);
    if (const Unknown* unknown = first_unknown(works, local, global)) {
      return *unknown;
    }
    for (const Object& work : *works) {
      WorkPair& pair = m_work_pairs[original_work_name(work)];
      (is_temporary_work(work) ? pair.temporary_work : pair.work) = work;
    }
    for (const auto& [name, work_pair] : m_work_pairs) {
      RescueCandidate candidate{work_pair};
      if (!candidate.is_being_deleted()) {
        continue;
      }
      const auto binding =
          binding_of_work(m_view, *candidate.work_or_temporary(), ReadMode::watch_all);
      if (binding.is_unknown()) {
        return binding.unknown();
      }
      if (binding.is_present()) {
        candidate.binding = read_binding(*binding);
      }
      m_candidates[name] = candidate;
    }
    for (const auto* bindings : {&local, &global}) {
      for (const Object& object : **bindings) {
        const Binding binding = read_binding(object);
        const EvictionTask* task = binding.eviction_from(m_member.name);
        const bool follows_parent =
            task != nullptr && task->reason == k_parent_evicted_reason && !is_rescue_hold(*task);
        // `guard` holds a dependency in advance, while its parent is still on the member.
        const bool is_in_advance = task != nullptr && task->is_guard_hold() &&
                                   is_dependency_task(*task) &&
                                   binding.destination(m_member.name) != nullptr;
        if (task != nullptr && !follows_parent && !is_in_advance &&
            !binding.is_target(m_member.name)) {
          add_candidate(binding);
        }
      }
    }
    return gather_dependencies();
  }

  /// Adds the dependencies of the bindings found so far. Karmada deletes a dependency's Work as
  /// soon as its parent is evicted, so a dependency cannot always be found through its Work.
  std::optional<Unknown> gather_dependencies() {
    for (const auto& [name, parent] : std::map(m_candidates)) {
      if (!parent.binding || !parent.binding->propagate_deps) {
        continue;
      }
      const auto dependents = dependency_bindings_of(m_view, parent.binding->object);
      if (dependents.is_unknown()) {
        return dependents.unknown();
      }
      for (const Object& object : *dependents) {
        const Binding dependent = read_binding(object);
        if (dependent.destination(m_member.name) == nullptr) {
          add_candidate(dependent);
        }
      }
    }
    return std::nullopt;
  }

  /// Decides for a Work that has no binding. Only a Namespace can be wanted then, since Karmada
  /// propagates Namespaces without bindings.
  Required<RescueDecision> classify_unbound(const RescueCandidate& candidate) {
    const Object manifest = candidate.manifest();
    if (binding_named_by(*candidate.work_or_temporary())) {
      return RescueDecision{RescueVerdict::unwanted,
                            "its template or its binding has been deleted"};
    }
    if (is_kind(manifest, kinds::k_namespace)) {
      const auto ns =
          m_view.get(k_control_plane, manifest.ref(kinds::k_namespace), ReadMode::watch_all);
      if (ns.is_unknown()) {
        return ns.unknown();
      }
      if (ns.is_present() && is_auto_propagated(*ns) && is_made_from(candidate, *ns)) {
        return RescueDecision{RescueVerdict::wanted,
                              "the Namespace is propagated to every cluster"};
      }
    }
    return RescueDecision{RescueVerdict::unwanted, "its Work has been deleted, and has no binding"};
  }

  /// Whether the Work was made from this very template. A newer template of the same name does not
  /// undo the deletion of the old one.
  static bool is_made_from(const RescueCandidate& candidate, const Object& resource) {
    const std::string uid = candidate.manifest().annotation(k_template_uid_annotation);
    return uid.empty() || uid == resource.uid();
  }

  Required<RescueDecision> classify_by_placement(const RescueCandidate& candidate) {
    const Binding& binding = *candidate.binding;
    const auto resource = template_of(m_view, binding);
    if (resource.is_unknown()) {
      return resource.unknown();
    }
    if (resource.is_absent() || resource->is_terminating() || binding.object.is_terminating() ||
        !is_made_from(candidate, *resource)) {
      return RescueDecision{.verdict = RescueVerdict::unwanted,
                            .reason = "its template has been deleted",
                            .is_deleted = true};
    }
    if (binding.is_target(m_member.name)) {
      return RescueDecision{RescueVerdict::wanted, "its binding names " + m_member.name};
    }
    return classify_binding(m_view, m_fleet, m_member, binding, candidate.work_or_temporary(),
                            m_options, m_assessor);
  }

  /// Decides for a dependency by its parent at `index` in `spec.requiredBy`. Once the parent is
  /// back on the member, the plan updates the clusters in that entry to match.
  Required<RescueDecision> classify_by_parent(const RescueCandidate& candidate, std::size_t index) {
    const Binding& binding = *candidate.binding;
    const BindingSnapshot& requirer = binding.required_by[index];
    const auto object = m_view.get(k_control_plane, requirer.ref(), ReadMode::watch_all);
    if (!object.is_present()) {
      return object.is_unknown() ? Required<RescueDecision>(object.unknown()) : RescueDecision();
    }
    const Binding parent = read_binding(*object);
    const bool is_parent_back = parent.is_target(m_member.name);
    const auto known = m_candidates.find(work_name_of(parent));
    if (!is_parent_back && (known == m_candidates.end() || !known->second.binding)) {
      return RescueDecision();
    }
    auto decision =
        classify_by_placement(is_parent_back ? RescueCandidate{{}, parent} : known->second);
    if (decision.is_unknown()) {
      return decision;
    }
    RescueDecision result{decision->verdict, describe_template(parent.resource) + " depends on it"};
    result.still_drained = decision->still_drained;
    if (result.verdict != RescueVerdict::wanted || decision->is_held) {
      result.reason += ", and " + decision->reason;
    }
    if (decision->is_held || result.verdict == RescueVerdict::held ||
        result.verdict == RescueVerdict::replacing || result.verdict == RescueVerdict::replaced) {
      // Karmada does not keep the dependencies of an evicted copy, so each needs its own hold.
      return candidate.work_or_temporary()
                 ? hold_or_release_dependency(m_view, m_member, binding, result, m_assessor)
                 : RescueDecision();
    }
    result.gives_up_replacement = decision->gives_up_replacement;
    if (result.verdict != RescueVerdict::wanted) {
      return result;
    }
    const EvictionTask* task = task_of(candidate);
    if (!is_parent_back) {
      result.plan = Plan::waiting(
          {.cluster = m_member.name,
           .object = describe_template(binding.resource),
           .cause = "it is waiting for the rescue of " + describe_template(parent.resource)});
    } else if (find_target(requirer.clusters, m_member.name) == nullptr) {
      Json json = binding.object.json();
      for (Json& entry : json["spec"]["requiredBy"]) {
        if (text_at(entry, "name") == requirer.name && text_at(entry, "namespace") == requirer.ns) {
          entry["clusters"] = targets_json(parent.clusters);
        }
      }
      result.plan = patch_if_changed(binding, json, result.reason);
    } else if (task != nullptr && is_dependency_task(*task) &&
               is_for_rescue_to_end(*task, m_member)) {
      BindingTargets binding_targets = read_binding_targets(binding);
      binding_targets.forget_eviction(m_member.name);
      result.plan =
          patch_binding_targets(binding, binding_targets, "its parent is back on the member");
    } else {
      result.plan = drop_needless_task(m_view, binding, m_member.name);
    }
    return result;
  }

  Required<RescueDecision> judge(const RescueCandidate& candidate) {
    if (!candidate.binding) {
      return classify_unbound(candidate);
    }
    auto best = classify_by_placement(candidate);
    if (best.is_unknown() || best->is_deleted) {
      return best;
    }
    for (std::size_t i = 0; i < candidate.binding->required_by.size(); ++i) {
      auto decision = classify_by_parent(candidate, i);
      if (decision.is_unknown()) {
        return decision;
      }
      // Being put back with one parent takes precedence over being held for another.
      if (std::pair(decision->verdict, decision->is_held) <
          std::pair(best->verdict, best->is_held)) {
        best = decision;
      }
    }
    // The parents have left the member, but the dependency still has its own eviction task.
    const EvictionTask* task = task_of(candidate);
    if (best->verdict == RescueVerdict::unwanted && candidate.work_or_temporary() &&
        task != nullptr && is_dependency_task(*task)) {
      return hold_or_release_dependency(m_view, m_member, *candidate.binding, *best, m_assessor);
    }
    return best;
  }

  /// Plans the next write that replaces a terminating Work with a live one. Call it only once the
  /// binding wants a Work on the member, or Karmada would delete the new Work again.
  [[nodiscard]] Plan recreate_terminating_work(const RescueCandidate& candidate) const {
    if (auto step = next_recreation_step(candidate.work_pair)) {
      return Plan::of(std::move(*step));
    }
    if (!candidate.is_being_deleted()) {
      return {};
    }
    const auto& [work, temporary_work] = candidate.work_pair;
    const Object& stuck = work && work->is_terminating() ? *work : *temporary_work;
    return Plan::waiting(
        {.cluster = m_member.name,
         .object = describe(stuck.ref(kinds::k_work)),
         .cause = "it cannot be recreated while it has the finalizer " +
                  kubeio::join(stuck.meta().finalizers, ", "),
         .next = "have the finalizer's owner remove it, or: " +
                 hints::kubectl(k_control_plane.cluster, "edit", stuck.ref(kinds::k_work))});
  }

  [[nodiscard]] RescueCase make_case(const RescueCandidate& candidate,
                                     const RescueDecision& decision) const {
    RescueCase one{decision};
    one.work = candidate.work_or_temporary();
    const EvictionTask* task = task_of(candidate);
    one.is_suppressed =
        task != nullptr && task->suppress_deletion.value_or(false) && !candidate.is_being_deleted();
    if (candidate.binding) {
      one.object = describe_template(candidate.binding->resource);
      one.binding = candidate.binding->ref();
    } else {
      one.object = describe_manifest(candidate.manifest());
    }
    if (!one.work) {
      one.danger = "it has already been deleted";
    } else if (candidate.work_pair.work && candidate.work_pair.work->is_terminating()) {
      one.danger = "its Work is marked for deletion";
    } else {
      one.danger = candidate.work_pair.temporary_work ? "its rescue is unfinished"
                                                      : "an eviction is pending";
    }
    if ((one.verdict == RescueVerdict::wanted || one.is_held) && one.plan.is_settled()) {
      one.plan = recreate_terminating_work(candidate);
    }
    if (one.verdict == RescueVerdict::wanted && one.is_held && one.plan.is_settled()) {
      one.verdict = RescueVerdict::held;
    }
    return one;
  }

  View& m_view;
  const Fleet& m_fleet;
  const Cluster& m_member;
  const RescueOptions& m_options;
  removal::Assessor m_assessor;
  std::map<std::string, WorkPair> m_work_pairs;         ///< All of the member's Works, by name.
  std::map<std::string, RescueCandidate> m_candidates;  ///< The objects in danger, by Work name.
};

}  // namespace

Required<std::vector<RescueCase>> rescue_cases(View& view, const Fleet& fleet,
                                               const Cluster& member,
                                               const RescueOptions& options) {
  if (member.object.is_terminating()) {
    return std::vector<RescueCase>();
  }
  return RescueClassifier(view, fleet, member, options).cases();
}

Hint untainting_commands(View& view, const Cluster& member, const char* separator) {
  const auto policies = view.list(k_control_plane, {kinds::k_taint_policy}, ReadMode::watch);
  std::vector<Taint> taints = member.taints;
  std::erase_if(taints, [](const Taint& taint) { return taint.effect != "NoExecute"; });
  Hint lines;
  for (const Object& policy : policies.is_present() ? *policies : Objects()) {
    if (std::any_of(taints.begin(), taints.end(),
                    [&](const Taint& taint) { return would_add_taint(policy, member, taint); })) {
      auto excluded = kubeio::texts_at(policy.json(), "spec.targetClusters.exclude");
      excluded.push_back(member.name);
      Json patch;
      patch["spec"]["targetClusters"]["exclude"] = excluded;
      lines += hints::kubectl(k_control_plane.cluster,
                              {"patch", "clustertaintpolicy", policy.name(), "--type", "merge",
                               "-p", kubeio::to_text(patch)}) +
               separator;
    }
  }
  hints::Words untaint{"taint", "clusters", member.name};
  for (const Taint& taint : taints) {
    untaint.emplace_back(taint.key + ":NoExecute-");
  }
  return lines + hints::musterctl(std::move(untaint));
}

}  // namespace core
