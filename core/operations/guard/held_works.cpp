#include "core/operations/guard/held_works.hpp"

#include <map>

#include "core/api/names.hpp"
#include "core/api/work.hpp"
#include "core/controllers/binding/delete_work.hpp"
#include "core/controllers/binding/recreate_work.hpp"
#include "core/controllers/placement/binding_state.hpp"
#include "core/engine/cache/query.hpp"
#include "core/removal/requested.hpp"

namespace core {
namespace {

/// A Work that is terminating for longer has not reached the member yet: Karmada has a backlog, or
/// the member is down and still counts as Ready.
constexpr Duration k_deletion_time = 500ms;
/// On a Work: the UID of the temporary Work from which `guard` has recreated it.
constexpr const char* k_recreated_annotation = "musterctl.karmada.io/recreated-from";

std::vector<std::string> binding_if_departing(const Object& work) {
  const bool is_departing =
      (work.is_terminating() || is_temporary_work(work)) && !work.has_finalizer(k_detach_finalizer);
  const auto binding = is_departing ? binding_named_by(work) : std::nullopt;
  return binding ? std::vector{object_key(binding->ns, binding->name)} : std::vector<std::string>();
}

const Index k_departing_works{"departing works by binding", binding_if_departing};

/// Whether Karmada's binding controller would leave a Work on the cluster alone.
bool is_wanted_by_karmada(const Binding& binding, const std::string& cluster) {
  const EvictionTask* task = binding.eviction_from(cluster);
  return !binding.object.is_terminating() &&
         (binding.destination(cluster) != nullptr ||
          find_target(binding.advance_holds, cluster) != nullptr ||
          (task != nullptr && task->purge_mode != PurgeMode::directly &&
           task->suppress_deletion.value_or(false)));
}

bool may_run_only_once(const Binding& binding, const std::string& cluster) {
  const EvictionTask* task = binding.eviction_from(cluster);
  return task != nullptr &&
         (task->purge_mode == PurgeMode::directly || task->reason == k_replacement_started_reason);
}

Plan continue_recreation(const WorkPair& pair) {
  auto step = next_recreation_step(pair);
  if (step && !pair.work && step->write.verb == Verb::create) {
    Json work = step->write.body.json();
    work["metadata"]["annotations"][k_recreated_annotation] = pair.temporary_work->uid();
    step->write.body = Object(std::move(work));
  }
  return step ? Plan::of(*step) : Plan();
}

/// Karmada deletes the Works that it can see when it handles a binding, and misses one that is
/// created in that moment.
Plan delete_recreated(View& view, const WorkPair& pair, const Binding* binding,
                      const removal::Verdict& verdict) {
  if (!pair.temporary_work || !verdict.allows()) {
    return {};
  }
  // Karmada has created this Work or taken it over, perhaps for a binding that the cache lacks.
  if (pair.work && !pair.work->is_terminating() &&
      (pair.work->annotation(k_recreated_annotation) != pair.temporary_work->uid() ||
       binding_id_of(*pair.work) != binding_id_of(*pair.temporary_work))) {
    return continue_recreation(pair);
  }
  Plan plan;
  for (const auto& work : {pair.work, pair.temporary_work}) {
    if (work && !work->is_terminating()) {
      plan.merge(delete_work(view, *work, binding, verdict, Guards()));
    }
  }
  return plan;
}

Plan recreate_held_work(View& view, const Observed<Object>& object, const WorkPair& pair) {
  const Object& work = pair.temporary_work ? *pair.temporary_work : *pair.work;
  if (object.is_absent() || binding_id_of(*object) != binding_id_of(work)) {
    return delete_recreated(view, pair, nullptr, removal::judge_unbound_work(Absent()));
  }
  const Binding binding = read_binding(*object);
  const std::string name = cluster_of_work(work.ns());
  if (!is_wanted_by_karmada(binding, name)) {
    return delete_recreated(view, pair, &binding, removal::judge_bound_work(binding, name));
  }
  const auto cluster = read_fleet_member(view, name);
  if (!cluster->is_present() || (*cluster)->object.is_terminating()) {
    return cluster->is_unknown() ? Plan::awaiting(cluster->unknown()) : Plan();
  }
  // On a Ready member the deletion is probably under way. The copy would then be created anew,
  // which under `Directly` could be beside its replacement.
  if (!pair.temporary_work && (*cluster)->is_ready()) {
    if (may_run_only_once(binding, name)) {
      return {};
    }
    if (const Time due = view.since("terminating " + work.uid()) + k_deletion_time;
        view.now() < due) {
      return {.requeue_at = due};
    }
  }
  return continue_recreation(pair);
}

}  // namespace

Observed<Objects> departing_works_of(View& view, const ObjectRef& binding) {
  return view.lookup(k_control_plane, {kinds::k_work}, k_departing_works,
                     object_key(binding.ns, binding.name));
}

Plan recreate_held_works(View& view, const Observed<Object>& binding, const Objects& departing) {
  std::map<std::pair<std::string, std::string>, WorkPair> pairs;
  for (const Object& work : departing) {
    WorkPair& pair = pairs[{work.ns(), original_work_name(work)}];
    (is_temporary_work(work) ? pair.temporary_work : pair.work) = work;
  }
  Plan plan;
  for (auto& [key, pair] : pairs) {
    const auto work =
        view.get(k_control_plane, {kinds::k_work, key.first, key.second}, ReadMode::watch_all);
    if (work.is_unknown()) {
      return Plan::awaiting(work.unknown());
    }
    if (work.is_present()) {
      pair.work = *work;
    }
    plan.merge(recreate_held_work(view, binding, pair));
  }
  return plan;
}

}  // namespace core
