#include "core/operations/guard/admission.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "core/api/kinds.hpp"
#include "core/controllers/placement/dependencies.hpp"
#include "core/engine/plan/field_patch.hpp"
#include "core/helper/find_work.hpp"
#include "core/operations/guard/advance_holds.hpp"
#include "core/operations/guard/begin_holds.hpp"
#include "core/operations/guard/dependency_holds.hpp"
#include "kubeio/base/text.hpp"

namespace core {
namespace {

constexpr Duration k_longest_cache_lag = 1min;

/// Adds the clusters that `holds` lacks.
void add_advance_holds(std::vector<TargetCluster>& holds, const std::vector<TargetCluster>& more) {
  for (const TargetCluster& held : more) {
    if (find_target(holds, held.name) == nullptr) {
      holds.push_back(held);
    }
  }
  std::sort(holds.begin(), holds.end());
}

/// Whether a hold in this write keeps the copy, and keeps a `Directly` replacement from starting
/// beside it. The releases that call that purge mode `Immediately` would start the replacement.
bool is_in_time(View& view, const Binding& binding, const std::string& cluster) {
  const auto tasks = items_at(binding.object.json(), "spec.gracefulEvictionTasks");
  const auto work = work_of_binding(view, binding, cluster);
  return work.is_present() && !work->is_terminating() &&
         std::none_of(tasks.begin(), tasks.end(), [&](const Json* task) {
           return text_at(*task, "fromCluster") == cluster &&
                  text_at(*task, "purgeMode") == "Immediately";
         });
}

/// Edits `next` so that it holds the targets that this write evicts, and returns their names.
std::vector<std::string> hold_evicted_targets(View& view, const Binding& stored, Binding binding,
                                              BindingTargets& next) {
  std::vector<TargetCluster> evicted = stored.clusters;
  std::erase_if(evicted, [&](const TargetCluster& target) {
    return binding.eviction_from(target.name) == nullptr ||
           stored.eviction_from(target.name) != nullptr || !is_in_time(view, binding, target.name);
  });
  // Karmada has not acted on the eviction yet, just as if each copy had an advance hold.
  add_advance_holds(binding.advance_holds, evicted);
  BindingTargets held = read_binding_targets(binding);
  if (evicted.empty() || hold_evicted_copies(view, binding, {}, GuardMode::watch, held)) {
    return {};
  }
  std::erase_if(evicted, [&](const TargetCluster& target) {
    const Eviction* eviction = held.eviction_from(target.name);
    return eviction == nullptr || !eviction->task.is_guard_hold();
  });
  if (!evicted.empty()) {
    // The webhook ends no hold, so it has nothing to wait for.
    static_cast<void>(update_advance_holds(view, binding, GuardMode::watch, held));
    add_advance_holds(held.advance_holds, next.advance_holds);
    next = std::move(held);
  }
  return target_names(evicted);
}

}  // namespace

bool HoldAdmission::has_unseen_eviction(View& view, const Binding& dependency,
                                        const std::string& cluster) const {
  return std::any_of(m_recent.begin(), m_recent.end(), [&](const HeldEviction& eviction) {
    const auto is_evicted = [&](const BindingSnapshot& parent) {
      return parent.ref() == eviction.binding;
    };
    if (eviction.cluster != cluster ||
        std::none_of(dependency.required_by.begin(), dependency.required_by.end(), is_evicted)) {
      return false;
    }
    const auto cached = view.get(k_control_plane, eviction.binding, ReadMode::watch_all);
    return !cached.is_present() || cached->meta().generation <= eviction.generation;
  });
}

std::vector<std::string> HoldAdmission::hold_dependency(View& view, const Binding& stored,
                                                        const Binding& binding,
                                                        BindingTargets& next) const {
  BindingTargets decided = read_binding_targets(binding);
  static_cast<void>(hold_as_dependency(view, binding, GuardMode::watch, decided));
  std::vector<std::string> clusters = target_names(stored.destinations());
  std::erase_if(clusters, [&](const std::string& name) {
    return binding.destination(name) != nullptr || next.has_target_or_task(name) ||
           (decided.eviction_from(name) == nullptr && !has_unseen_eviction(view, binding, name));
  });
  for (const std::string& name : clusters) {
    add_parent_evicted_task(next, name, view.now());
    next.evictions.back().task.producer = k_guard_producer;
  }
  return clusters;
}

std::optional<AdmittedHold> HoldAdmission::review(View& view, const Json& request) {
  if (text_at(request, "kind.group") != kinds::k_binding.group()) {
    return std::nullopt;
  }
  const Binding stored = read_binding(Object(at(request, "oldObject")));
  const Binding binding = read_binding(Object(at(request, "object")));
  // See `mark_confirmed_deletions` for why the last case is left to the controller.
  if (binding.object.is_terminating() || !evictions_ended_by_others(binding).empty()) {
    return std::nullopt;
  }
  BindingTargets next = read_binding_targets(binding);
  const char* cause = "it";
  std::vector<std::string> held = hold_evicted_targets(view, stored, binding, next);
  std::erase_if(m_recent, [&](const HeldEviction& eviction) {
    return view.now() >= eviction.admitted + k_longest_cache_lag;
  });
  if (!kubeio::flag_at(request, "dryRun")) {
    for (const std::string& cluster : held) {
      m_recent.push_back({stored.ref(), stored.object.meta().generation, cluster, view.now()});
    }
  }
  if (held.empty()) {
    cause = "a workload that needs it";
    held = hold_dependency(view, stored, binding, next);
  }
  if (held.empty()) {
    return std::nullopt;
  }
  Json json = binding.object.json();
  write_binding_targets(json, next);
  return AdmittedHold{steps::spec_and_annotations_patch(json),
                      fmt::format("{}: its copy on {} is held as Karmada evicts {}",
                                  describe(binding.ref()), kubeio::join(held, " and "), cause)};
}

Json admission_response(const Json& request, const std::optional<AdmittedHold>& hold) {
  Json response = {{"uid", text_at(request, "uid")}, {"allowed", true}};
  if (hold) {
    response["patchType"] = "JSONPatch";
    response["patch"] = kubeio::encode_base64(kubeio::to_text(hold->patch));
  }
  return {
      {"apiVersion", "admission.k8s.io/v1"}, {"kind", "AdmissionReview"}, {"response", response}};
}

}  // namespace core
