#include "tests/simulation/hold_auditor.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "core/api/kinds.hpp"
#include "kubeio/base/text.hpp"
#include "tests/simulation/removal_audit.hpp"

namespace simulation {
namespace {

/// How long an undisturbed `guard` may take to hold a copy.
constexpr Duration k_hold_time = 1s;

bool is_undisturbed(const Script& script) {
  const Noise& noise = script.noise;
  const auto is_of_control_plane = [](const Incident& incident) {
    return incident.action < Action::drain && incident.server == k_control_plane;
  };
  return noise.late_event + noise.lost_event + noise.conflict + noise.lost_request +
                 noise.lost_reply + noise.crash ==
             0 &&
         std::none_of(script.incidents.begin(), script.incidents.end(), is_of_control_plane);
}

}  // namespace

HoldAuditor::HoldAuditor(World& world, const History& history)
    : m_world(world), m_history(history), m_is_undisturbed(is_undisturbed(world.script)) {}

std::optional<Violation> HoldAuditor::audit(const Change& change) {
  const ResourceType& type = change.ref.type;
  const bool is_binding = type == core::kinds::k_binding || type == core::kinds::k_cluster_binding;
  if (!change.before) {
    return std::nullopt;
  }
  const auto part = m_history.parts.find(is_binding ? change.before->text("spec.resource.name")
                                                    : change.ref.name);
  if (part == m_history.parts.end()) {
    return std::nullopt;
  }
  if (is_binding) {
    record_binding(part->second, change);
  }
  const bool deletes_copy = change.server != k_control_plane && !change.after &&
                            change.is_by_musterctl() && type == part->second.part.ref.type;
  return deletes_copy ? audit_deletion(part->second, change.server) : std::nullopt;
}

void HoldAuditor::record_binding(const PartHistory& part, const Change& change) {
  const BindingSpec from = read_binding_spec(change.before);
  const BindingSpec to = read_binding_spec(change.after);
  for (const auto& [member, cluster] : m_history.clusters) {
    const auto key = std::pair(part.name(), member);
    const auto keeps_work = [&key](const BindingSpec& spec) {
      return spec.wants_work_in(key.second) || kubeio::contains(spec.held_in_advance, key.second);
    };
    // `Auditor` judges the replacement that `guard` gives up when it cancels an eviction.
    if (to.targets.contains(member)) {
      m_given_up.erase(key);
    } else if (from.targets.contains(member) && !to.tasks.contains(member) &&
               change.writer.starts_with(k_guard)) {
      m_given_up.insert(key);
    }
    if (!keeps_work(from) || keeps_work(to)) {
      continue;
    }
    m_dropped.erase(key);
    const auto task = from.tasks.find(member);
    const bool is_let_go = task != from.tasks.end() && task->second.is_by_guard &&
                           (change.writer.starts_with(k_guard) || !task->second.suppressed);
    const bool follows_replicas =
        !m_history.workload(part.app).on(member).eviction && part.app.is_divided();
    const bool is_given_up =
        m_given_up.contains(key) ||
        (part.part.is_dependency() && m_given_up.contains({part.app.name, member}) &&
         !audit_data(m_history, {part, member, from, to}));
    if (!is_let_go && !follows_replicas && !is_given_up) {
      const bool has_destination = !gained_targets(part.app, from.targets, to.targets).empty();
      const bool is_direct =
          to.tasks.contains(member) && to.tasks.at(member).purge_mode == "Directly";
      m_dropped[key] = {
          m_history.now(), !cluster.has_no_execute_taint.was(m_history.now() - k_hold_time, false),
          is_direct && has_destination && !audit_data(m_history, {part, member, from, to})};
    }
  }
}

std::optional<Violation> HoldAuditor::audit_deletion(const PartHistory& part,
                                                     const std::string& member) {
  const auto dropped = m_dropped.extract({part.name(), member});
  if (!dropped || !m_is_undisturbed || is_changed_by_user(part.app) ||
      (!dropped.mapped().was_warned && m_history.now() < dropped.mapped().at + k_hold_time)) {
    return std::nullopt;
  }
  if (dropped.mapped().may_go_if_ready &&
      !m_history.clusters.at(member).is_ready.was(dropped.mapped().at, false)) {
    return std::nullopt;
  }
  return Violation{
      Guarantee::make_before_break,
      fmt::format("Karmada deletes {} on {}, which guard had time to hold", part.name(), member)};
}

bool HoldAuditor::is_changed_by_user(const App& app) const {
  const auto& incidents = m_world.script.incidents;
  return std::any_of(incidents.begin(), incidents.end(), [&](const Incident& incident) {
    const Action action = incident.action;
    return incident.app == app.name && m_world.began() + incident.at <= m_history.now() &&
           (action == Action::scale || action == Action::retarget ||
            action == Action::delete_template || action == Action::delete_binding);
  });
}

}  // namespace simulation
