#include "core/operations/simulate/timeline.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "core/api/kinds.hpp"
#include "core/controllers/placement/binding_state.hpp"
#include "core/controllers/placement/binding_targets.hpp"
#include "kubeio/base/text.hpp"

namespace core {
namespace {

std::vector<std::string> taint_names(const Object& cluster) {
  std::vector<std::string> names;
  for (const Taint& taint : read_cluster(cluster).taints) {
    names.push_back(taint.key + ":" + taint.effect);
  }
  return names;
}

bool is_evicted_from(const Binding& binding, const std::string& cluster) {
  return std::any_of(binding.evictions.begin(), binding.evictions.end(), [&](const auto& task) {
    return task.cluster == cluster && task.reason != k_parent_evicted_reason &&
           task.reason != k_cancelled_reason;
  });
}

std::string hold_reason(const Object& binding) {
  return find_condition(binding, k_eviction_held_condition).value_or(Condition()).reason;
}

}  // namespace

OutageTimeline::OutageTimeline(const OutageSnapshot& snapshot, const kubeio::Loop& clock)
    : m_snapshot(snapshot), m_clock(clock) {
  for (const auto& [type, objects] : snapshot.objects) {
    if (type == kinds::k_cluster || type == kinds::k_binding || type == kinds::k_cluster_binding) {
      for (const Object& object : objects) {
        m_last[object.uid()] = object;
      }
    }
  }
}

void OutageTimeline::add(OutageEvent event) {
  const auto simulated = m_snapshot.templates.find(event.object);
  if (simulated != m_snapshot.templates.end() && !simulated->second.is_affected) {
    return;
  }
  event.at = m_clock.now() - m_snapshot.taken;
  // Drop a `held` entry that is superseded at the same instant, since the hold never took effect.
  const bool supersedes = event.action == OutageAction::held ||
                          event.action == OutageAction::cancelled ||
                          event.action == OutageAction::deleted;
  if (const auto hold = m_holds.find(event.object);
      supersedes && hold != m_holds.end() && hold->second->at == event.at) {
    m_events.erase(hold->second);
    m_holds.erase(hold);
  }
  m_events.push_back(event);
  if (event.action == OutageAction::held) {
    m_holds[event.object] = std::prev(m_events.end());
  }
}

void OutageTimeline::on_cluster_changed(const Object& object) {
  const auto before = taint_names(std::exchange(m_last[object.uid()], object));
  const auto after = taint_names(object);
  for (const std::string& taint : after) {
    if (!kubeio::contains(before, taint)) {
      add({.action = OutageAction::tainted, .cluster = object.name(), .detail = taint});
    }
  }
  for (const std::string& taint : before) {
    if (!kubeio::contains(after, taint)) {
      add({.action = OutageAction::untainted, .cluster = object.name(), .detail = taint});
    }
  }
}

void OutageTimeline::compare_placement(const Binding& before, const Binding& after,
                                       const std::string& object) {
  for (const std::string& left : target_names(before.clusters, after.clusters)) {
    if (is_evicted_from(after, left)) {
      add({.action = OutageAction::evicted,
           .cluster = left,
           .object = object,
           .detail = after.clusters.empty() ? "nowhere to go" : ""});
    }
  }
  for (const TargetCluster& target : after.clusters) {
    const TargetCluster* old = find_target(before.clusters, target.name);
    if (old == nullptr && is_evicted_from(before, target.name)) {
      add({.action = OutageAction::cancelled, .cluster = target.name, .object = object});
    } else if (old == nullptr || old->replicas != target.replicas) {
      const std::string count =
          kubeio::counted(static_cast<std::size_t>(target.replicas), "replica");
      add({.action = OutageAction::placed,
           .cluster = target.name,
           .object = object,
           .detail = old != nullptr ? fmt::format("{} to {}", old->replicas, count)
                                    : (target.replicas > 0 ? count : "")});
    }
  }
}

void OutageTimeline::on_binding_changed(const Object& object) {
  const Binding before = read_binding(std::exchange(m_last[object.uid()], object));
  const Binding after = read_binding(object);
  const std::string name = describe_template(after.resource);
  compare_placement(before, after, name);
  if (const std::string reason = hold_reason(object);
      !reason.empty() && reason != hold_reason(before.object)) {
    add({.action = OutageAction::held, .object = name, .detail = reason});
  }
}

}  // namespace core
