#include "tests/simulation/auditor.hpp"

#include <algorithm>
#include <set>

#include <fmt/core.h>

#include "core/api/kinds.hpp"
#include "kubeio/base/text.hpp"
#include "tests/simulation/removal_audit.hpp"

namespace simulation {
namespace {

namespace kinds = core::kinds;
using core::Verb;
using kubeio::contains;
using kubeio::items_at;
using kubeio::text_at;
using Role = Part::Role;

std::set<std::string> apis_of(const Object& cluster) {
  std::set<std::string> apis;
  for (const Json* group : items_at(cluster.json(), "status.apiEnablements")) {
    for (const Json* resource : items_at(*group, "resources")) {
      apis.insert(text_at(*group, "groupVersion") + " " + text_at(*resource, "kind"));
    }
  }
  return apis;
}

/// Whether the binding has an eviction task for the cluster, other than a task that only keeps a
/// dependency there with its parent.
bool has_own_task(const BindingSpec& binding_spec, const std::string& cluster) {
  const auto task = binding_spec.tasks.find(cluster);
  return task != binding_spec.tasks.end() && task->second.reason != "ParentEvicted" &&
         task->second.reason != "DrainDependency";
}

bool has_work(const WorkState& work) {
  return work.exists;
}

bool is_directly(const std::pair<const std::string, Task>& task) {
  return task.second.purge_mode == "Directly";
}

/// Whether a user has deleted the customization that names the application's dependencies, at any
/// time since `since`.
bool lacks_customization(const World& world, const App& app, Time since) {
  const auto& incidents = world.script.incidents;
  return std::any_of(incidents.begin(), incidents.end(), [&](const Incident& incident) {
    const Time began = world.began() + incident.at;
    return incident.action == Action::drop_customization && incident.app == app.name &&
           began <= world.loop.now() && since <= began + incident.lasts;
  });
}

bool is_unfinished(const WorkState& work) {
  return !work.has_finished;
}

}  // namespace

void Auditor::audit(const Change& change) {
  const std::optional<Violation> earlier = violation;
  audit_write(change);
  // Karmada makes none of these guarantees. `HoldAuditor` checks what its writes may not achieve.
  if (is_by_karmada(change)) {
    violation = earlier;
  }
}

bool Auditor::is_by_karmada(const Change& change) const {
  return m_world.script.is_karmada && !change.writer.starts_with(k_guard);
}

void Auditor::audit_write(const Change& change) {
  if (change.writer == k_command && m_command->action == Action::detach) {
    m_detaches.at(m_command->server).has_written = true;
  }
  PartHistory* part = history.record(change);
  const ResourceType& type = change.ref.type;
  if (type == kinds::k_cluster) {
    audit_cluster(change);
  }
  if (part == nullptr) {
    return;
  }
  if (change.server != k_control_plane) {
    audit_copy(*part, change);
    return;
  }
  audit_unsupported_field(*part, change);
  if (type == kinds::k_work) {
    if (change.verb == Verb::remove) {
      audit_work_deletion(*part, change.before.value());
    }
    if (!change.after) {
      audit_work_gone(*part, change.before.value());
    }
  } else if (change.verb == Verb::remove) {
    require(!change.is_by_musterctl(), Guarantee::only_managed_objects,
            "deleted " + describe(change.ref));
    part->has_finished = false;
    for (auto& [member, copy_history] : part->copies) {
      copy_history.is_released = copy_history.may_lose_data = true;
      copy_history.eviction.reset();
    }
  } else if (type != part->part.ref.type) {
    audit_binding(*part, change);
  }
}

void Auditor::begin_command(const Incident& incident) {
  m_command = &incident;
  if (incident.action != Action::detach) {
    return;
  }
  Detach& detach = m_detaches[incident.server];
  detach.incident = &incident;
  if (!detach.has_written) {
    detach.began = history.now();
  }
}

void Auditor::report(std::optional<Violation> found) {
  if (!violation) {
    violation = std::move(found);
  }
}

void Auditor::audit_cluster(const Change& change) {
  const char* path = "status.apiEnablements";
  if (!change.before || !change.after ||
      kubeio::at(change.before->json(), path) == kubeio::at(change.after->json(), path)) {
    return;
  }
  const auto listed = apis_of(*change.after);
  for (const std::string& api : apis_of(*change.before)) {
    require(listed.contains(api), Guarantee::unknown_is_not_absent,
            fmt::format("{} still serves {}, which is unlisted", change.ref.name, api));
  }
}

/// Whether a detach made the write, and only removed its member from the binding's targets or
/// changed `spec.suspension`. A Cluster cannot be removed while a binding names it, so a detach may
/// do this even to a binding that has an unsupported field.
bool Auditor::only_drops_detached(const Change& change) const {
  if (change.writer != k_command || m_command->action != Action::detach || !change.before ||
      !change.after || change.ref.type == kinds::k_work) {
    return false;
  }
  Json before = change.before->json()["spec"];
  Json after = change.after->json()["spec"];
  ReplicasByCluster targets = read_binding_spec(change.before).targets;
  targets.erase(m_command->server);
  for (Json* spec : {&before, &after}) {
    spec->erase("clusters");
    spec->erase("suspension");
  }
  const BindingSpec binding_spec = read_binding_spec(change.after);
  return before == after && (binding_spec.targets == targets ||
                             binding_spec.targets == read_binding_spec(change.before).targets);
}

/// A binding that has an unsupported field must be left as it is, and so must its Works.
void Auditor::audit_unsupported_field(const PartHistory& part, const Change& change) {
  const bool changes_work =
      change.ref.type == kinds::k_work &&
      !is_detaching(cluster_of(change.after.value_or(change.before.value_or(Object())))) &&
      (!change.before ||
       (change.after && change.after->meta().generation != change.before->meta().generation));
  const auto is_supported = [](const BindingSpec& binding_spec) {
    return !binding_spec.has_unsupported_field;
  };
  if (change.is_by_musterctl() && !only_drops_detached(change) &&
      (has_unsupported_field(change.before) ||
       (changes_work && !part.binding_spec.any(history.oldest_cached_time(), is_supported)))) {
    report(Violation{
        Guarantee::only_managed_objects,
        describe(change.ref) + " is changed, though its binding has a field that the core lacks"});
  }
}

void Auditor::audit_binding(PartHistory& part, const Change& change) {
  if (!change.before || !change.after || change.after->is_terminating() ||
      change.before->meta().generation == change.after->meta().generation) {
    return;
  }
  const bool is_drain = change.writer == k_command && m_command->action == Action::drain;
  BindingWrite write{part, *change.after, read_binding_spec(change.before),
                     part.binding_spec.current(), is_drain ? m_command : nullptr};
  const auto loses_member = [&](const auto& target) {
    return history.clusters.at(target.first).is_terminating_or_gone &&
           !write.to.targets.contains(target.first);
  };
  write.follows_user_change =
      !part.part.is_dependency() &&
      (change.before->annotation("policy.karmada.io/applied-placement") !=
           kubeio::to_text(kubeio::at(change.after->json(), "spec.placement")) ||
       (part.app.is_divided() && total(write.from.targets) != write.to.replicas) ||
       std::any_of(write.from.targets.begin(), write.from.targets.end(), loses_member));
  write.is_by_karmada = is_by_karmada(change);
  write.is_cancellation =
      std::any_of(write.from.tasks.begin(), write.from.tasks.end(),
                  [&](const auto& task) { return write.to.targets.contains(task.first); });
  if (write.follows_user_change) {
    part.rescheduled_at = history.now();
  }
  for (auto& [name, copy_history] : part.copies) {
    if (write.to.targets.contains(name)) {
      copy_history.eviction.reset();
    }
    if (write.to.wants_work_in(name)) {
      copy_history.moved_away_at.reset();
    }
    if (history.clusters.at(name).is_terminating_or_gone) {
      continue;
    }
    if (write.from.targets.contains(name) && !write.to.targets.contains(name)) {
      audit_target_removal(write, name);
    }
    // `guard` holds a released copy again if the member is down before the copy is deleted.
    if (m_world.script.is_karmada && copy_history.is_released && !copy_history.eviction &&
        has_own_task(write.to, name)) {
      copy_history.eviction = {history.now(), write.from.targets, {}, true};
    }
    if (write.from.wants_work_in(name) && !write.to.wants_work_in(name)) {
      audit_release(write, name);
    } else if (copy_history.eviction && has_own_task(write.from, name) &&
               !has_own_task(write.to, name) &&
               (write.drain == nullptr || contains(write.to.allowed, name))) {
      // The part's own eviction is over, and the copy stays only as a dependency of its workload.
      report(audit_replacement(history, {part, name, write.from, write.to, write.drain}));
    }
  }
  audit_gained_targets(write);
}

/// Checks the clusters that the write adds to the targets, or gives more replicas.
void Auditor::audit_gained_targets(const BindingWrite& write) {
  PartHistory& part = write.part;
  const Time since = history.oldest_cached_time();
  bool loses_finished = false;
  for (const auto& [name, replicas] : write.from.targets) {
    const bool has_finished = !part.on(name).work.any(since, is_unfinished);
    part.has_finished = part.has_finished || has_finished;
    loses_finished = loses_finished || (has_finished && !write.to.targets.contains(name));
  }
  // A Job that is placed on all of its clusters may start on a cluster that is added, unless that
  // cluster replaces one where the Job has finished.
  const bool is_move = loses_finished || part.app.strategy != Strategy::everywhere;
  for (const auto& [name, replicas] :
       gained_targets(part.app, write.from.targets, write.to.targets)) {
    // The member already has a copy, so making it a target again starts nothing new.
    if (write.from.names(name) || part.on(name).has_terminating_work.was(since, true)) {
      continue;
    }
    require(part.part.role != Role::workload || !part.app.has_replicas() || history.was_ready(name),
            Guarantee::destination,
            fmt::format("{} gains replicas on {}, which is not Ready", part.name(), name));
    require(!part.has_finished || !is_move, Guarantee::finished_jobs,
            fmt::format("{} has finished, and is given to {}", part.name(), name));
  }
}

/// Checks a write that removes the cluster from the binding's targets.
void Auditor::audit_target_removal(const BindingWrite& write, const std::string& cluster) {
  const App& app = write.part.app;
  // Karmada can drop a target with no task, which `guard` then adds.
  if (write.to.tasks.contains(cluster) || (write.is_by_karmada && !write.follows_user_change)) {
    // Karmada can reschedule a replacement that has not started, because of a `Directly` task.
    const bool has_not_started =
        write.is_by_karmada && !write.to.tasks.contains(cluster) &&
        std::any_of(write.from.tasks.begin(), write.from.tasks.end(), is_directly) &&
        !write.part.on(cluster).work.any(history.oldest_cached_time(), has_work) &&
        !write.part.on(cluster).has_terminating_work.was(history.oldest_cached_time(), true);
    Eviction eviction{
        history.now(), write.from.targets, {}, write.is_cancellation || has_not_started};
    for (const auto& [name, copy_history] : write.part.copies) {
      if (write.from.wants_work_in(name) ||
          copy_history.work.any(history.oldest_cached_time(), has_work)) {
        eviction.clusters_with_work.push_back(name);
      }
    }
    write.part.copies.at(cluster).eviction = std::move(eviction);
    if (!write.is_cancellation && write.to.tasks.contains(cluster)) {
      audit_eviction(write, cluster);
    }
    return;
  }
  const bool is_target_anyway =
      app.strategy == Strategy::everywhere ||
      (app.strategy == Strategy::weighted && write.to.replicas >= std::ssize(write.to.allowed));
  require(!contains(write.to.allowed, cluster) || write.is_cancellation ||
              (write.follows_user_change && !is_target_anyway),
          m_world.script.settings.failover ? Guarantee::make_before_break : Guarantee::failover_off,
          fmt::format("{} leaves {}, unasked and with no eviction", write.part.name(), cluster));
}

void Auditor::audit_eviction(const BindingWrite& write, const std::string& cluster) {
  const App& app = write.part.app;
  const Time since = history.oldest_cached_time();
  const std::string message = fmt::format("{} is evicted from {}", write.part.name(), cluster);
  const ReplicasByCluster replacements = gained_targets(app, write.from.targets, write.to.targets);
  for (const auto& [name, replicas] : replacements) {
    require(history.was_ready(name), Guarantee::destination,
            fmt::format("{} to {}, which is unready", message, name));
  }
  if (write.drain != nullptr) {
    require(!write.to.targets.empty() &&
                (!app.is_divided() || total(write.to.targets) >= write.to.replicas),
            Guarantee::destination, message + " with nowhere to go");
  } else {
    const std::string& reason = write.to.tasks.at(cluster).reason;
    if (reason == "ApplicationFailure") {
      require(!app.application_purge.empty() && write.part.on(cluster).was_unhealthy,
              Guarantee::failover_off,
              message + ", though its policy does not ask for that or it was never unhealthy");
    } else if (app.application_purge.empty()) {
      require(m_world.script.settings.failover, Guarantee::failover_off,
              message + " with failover off");
    }
    require(reason != "TaintUntolerated" ||
                history.clusters.at(cluster).has_no_execute_taint.was(since, true),
            Guarantee::failover_off, message + ", which has no NoExecute taint");
    require(!replacements.empty() && total(write.to.targets) >= total(write.from.targets),
            Guarantee::destination, message + " with nowhere to go");
    require(history.most_are_ready.was(since, true), Guarantee::pause,
            message + " while most clusters are unready");
  }
  require(has_event(write.binding.uid(), cluster), Guarantee::recorded_reason,
          message + " with no Event");
}

/// Checks a write after which the binding no longer keeps a Work for the cluster.
void Auditor::audit_release(const BindingWrite& write, const std::string& cluster) {
  const PartHistory& part = write.part;
  const PartHistory& workload = history.workload(part.app);
  CopyHistory& copy_history = write.part.copies.at(cluster);
  const bool is_eviction = copy_history.eviction &&
                           (write.from.wants_own_work_in(cluster) || write.to.names(cluster)) &&
                           (has_own_task(write.from, cluster) || has_own_task(write.to, cluster));
  const bool follows_workload = !is_eviction && !write.from.targets.contains(cluster);
  const bool is_by_user = !is_eviction && !follows_workload &&
                          (write.follows_user_change || !contains(write.to.allowed, cluster));
  copy_history.is_released = true;
  copy_history.may_lose_data = is_by_user ||
                               (write.drain != nullptr && write.drain->deletes_volumes) ||
                               (follows_workload && workload.on(cluster).may_lose_data);
  // Karmada also evicts from a member that has no Work and no copy, where nothing can be lost.
  const WorkState& work = copy_history.work.current();
  const auto copy = m_world.server(cluster).get(part.part.ref);
  const bool has_nothing = !work.exists && !work.is_terminating && !(copy && is_managed(*copy));
  if (is_by_user || write.is_by_karmada || (m_world.script.is_karmada && has_nothing)) {
    return;
  }
  const Release release{part, cluster, write.from, write.to, write.drain};
  // If the policy no longer selects the cluster, a drain may release the copy without a
  // replacement, as the change of the policy alone would have done.
  const bool is_unwanted = !follows_workload && !contains(write.to.allowed, cluster);
  if (is_eviction) {
    audit_task_end(write, cluster);
  }
  // Karmada also evicts a Job that has finished on another target, and then nothing has to run.
  const bool is_done =
      m_world.script.is_karmada &&
      std::any_of(write.to.targets.begin(), write.to.targets.end(), [&](const auto& target) {
        return part.on(target.first).work.current().has_finished;
      });
  if (is_eviction && !is_done && (!is_unwanted || write.drain == nullptr)) {
    report(audit_replacement(history, release));
  }
  if (!copy_history.may_lose_data) {
    report(audit_data(history, release));
  }
  if (follows_workload) {
    const auto releases_member = [&](const BindingSpec& binding_spec) {
      return !binding_spec.wants_work_in(cluster);
    };
    // Without the customization, only `spec.requiredBy` can tell `guard` what a workload needs.
    const bool is_unknowable = m_world.script.is_karmada &&
                               kubeio::items_at(write.binding.json(), "spec.requiredBy").empty() &&
                               lacks_customization(m_world, part.app, history.oldest_cached_time());
    require(
        is_unknowable || workload.binding_spec.any(history.oldest_cached_time(), releases_member),
        Guarantee::wholeness,
        fmt::format("{} leaves {}, where its workload is wanted", part.name(), cluster));
  } else if (!is_unwanted && copy_history.work.current().exists) {
    report(audit_wholeness(history, release));
    copy_history.moved_away_at = history.now();
  }
}

void Auditor::audit_task_end(const BindingWrite& write, const std::string& cluster) {
  const App& app = write.part.app;
  const std::string message =
      fmt::format("the old copy of {} on {} is let go", write.part.name(), cluster);
  const Task& task = (write.to.tasks.contains(cluster) ? write.to : write.from).tasks.at(cluster);
  require(history.was_ready(cluster), Guarantee::reassessed_on_recovery,
          message + " before that cluster is back");
  if (write.drain != nullptr) {
    require(task.purge_mode != "Directly" || write.drain->allows_downtime,
            Guarantee::make_before_break, message + " Directly, with no --allow-downtime");
  } else {
    require(history.most_are_ready.was(history.oldest_cached_time(), true), Guarantee::pause,
            message + " while most clusters are unready");
  }
  require(task.purge_mode != "Never" || task.reason == "VolumeKept", Guarantee::make_before_break,
          message + " under the purge mode Never");
  require(
      task.purge_mode != "Directly" || app.purges_directly || app.application_purge == "Directly",
      Guarantee::make_before_break, message + " Directly, unasked");
}

void Auditor::audit_work_deletion(const PartHistory& part, const Object& work) {
  const std::string cluster = cluster_of(work);
  // A temporary Work only tracks the copy while the real Work is being recreated.
  if (!work.annotation("musterctl.karmada.io/stands-in-for").empty() || is_detaching(cluster)) {
    return;
  }
  const std::string deleted = fmt::format("the Work of {} on {} is deleted", part.name(), cluster);
  const auto releases_member = [&](const BindingSpec& binding_spec) {
    return !binding_spec.wants_work_in(cluster);
  };
  require(part.binding_spec.any(history.oldest_cached_time(), releases_member),
          Guarantee::unknown_is_not_absent, deleted + ", though its binding wants it");
  require(has_event("", work.uid()), Guarantee::recorded_reason, deleted + " with no Event");
}

/// Checks that a Work which has disappeared has not left its copy behind.
void Auditor::audit_work_gone(const PartHistory& part, const Object& work) {
  const std::string cluster = cluster_of(work);
  const auto others = m_world.control_plane().list({kinds::k_work, work.ns()});
  const auto is_for_part = [&](const Object& other) {
    return manifest_name_of(other) == part.name();
  };
  // A detach may delete a copy after the copy's Work, so only `check_convergence` checks what a
  // detach leaves.
  if (is_detaching(cluster) || std::any_of(others.begin(), others.end(), is_for_part)) {
    return;
  }
  const auto copy = m_world.server(cluster).get(part.part.ref);
  require(!copy || !is_managed(*copy), Guarantee::nothing_left_behind,
          fmt::format("{} stays on {}, and its Work has gone", part.name(), cluster));
}

void Auditor::audit_copy(const PartHistory& part, const Change& change) {
  if (!change.is_by_musterctl()) {
    return;
  }
  const std::string& cluster = change.server;
  if (!change.before) {
    audit_copy_creation(part, cluster);
    return;
  }
  const std::string copy = fmt::format("{} on {}", part.name(), cluster);
  // A detach removes Karmada's labels and annotations from the copies that it keeps or cannot
  // check, and may write to those copies again later.
  const bool is_unmanaged =
      part.part.role == Role::workload && contains(part.app.unmanaged_on, cluster);
  require(is_managed(*change.before) || (change.after && part.app.overwrite) ||
              (change.writer == k_command && is_detaching(cluster) &&
               (!is_unmanaged || part.app.overwrite)),
          Guarantee::only_managed_objects, copy + " is someone else's, and is changed or deleted");
  if (change.after) {
    return;
  }
  require(!part.app.preserve, Guarantee::nothing_left_behind,
          copy + " is deleted, though its policy preserves it");
  if (!is_detaching(cluster)) {
    require(part.on(cluster).has_terminating_work.was(history.oldest_cached_time(), true),
            Guarantee::unknown_is_not_absent, copy + " is deleted, and its Work is not");
  } else if (!part.on(cluster).is_released) {
    audit_detached_copy(part, cluster);
  }
}

void Auditor::audit_detached_copy(const PartHistory& part, const std::string& cluster) {
  const Detach& detach = m_detaches.at(cluster);
  const CopyHistory& copy_history = part.on(cluster);
  const std::string deletes = fmt::format("a detach deletes {} on {}", part.name(), cluster);
  require(!detach.incident->keeps_workloads, Guarantee::data, deletes + ", with --keep-workloads");
  require(part.part.role != Role::definition ||
              !m_world.server(cluster).get(local_object_ref(part.app)),
          Guarantee::data, deletes + ", and the member's own object of that kind");
  // The detach cannot be expected to see a PVC that was created after the detach began, or less
  // than `k_staleness` before.
  const auto had_it = [&](const auto& span) { return span.from < detach.began - k_staleness; };
  const bool has_volume =
      part.part.role == Role::volume
          ? copy_history.healthy.any_span(
                history.now(), [&](const auto& span) { return span.value && had_it(span); })
          : copy_history.owns_claim.any_span(
                history.now(), [&](const auto& span) { return span.value && had_it(span); });
  require(!has_volume || detach.incident->deletes_volumes, Guarantee::data,
          deletes + " with its volume, and with no --delete-volumes");
}

/// Checks the creation of a copy on a member.
void Auditor::audit_copy_creation(const PartHistory& part, const std::string& cluster) {
  require(part.on(cluster).work.any(history.oldest_cached_time(), is_unfinished),
          Guarantee::finished_jobs,
          fmt::format("{} has finished on {}, and starts there again", part.name(), cluster));
  if (part.part.role != Role::workload) {
    return;
  }
  for (const auto& [name, task] : part.binding_spec.current().tasks) {
    const auto old = m_world.server(name).get(part.part.ref);
    const auto& eviction = part.on(name).eviction;
    require(task.purge_mode != "Directly" || !old || !is_managed(*old) ||
                (eviction && contains(eviction->clusters_with_work, cluster)),
            Guarantee::make_before_break,
            fmt::format("{} starts on {} before it has gone from {}, under Directly", part.name(),
                        cluster, name));
  }
}

void Auditor::require(bool holds, Guarantee guarantee, const std::string& otherwise) {
  if (!holds) {
    report(Violation{guarantee, otherwise});
  }
}

bool Auditor::is_detaching(const std::string& cluster) const {
  const auto found = m_detaches.find(cluster);
  return found != m_detaches.end() && found->second.has_written;
}

bool Auditor::has_event(const std::string& about_uid, const std::string& mentioning) {
  const auto events = m_world.control_plane().list({kinds::k_event});
  return std::any_of(events.begin(), events.end(), [&](const Object& event) {
    return (about_uid.empty() || event.text("involvedObject.uid") == about_uid) &&
           event.text("message").find(mentioning) != std::string::npos;
  });
}

}  // namespace simulation
