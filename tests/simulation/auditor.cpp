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
bool has_own_task(const Placing& placing, const std::string& cluster) {
  const auto task = placing.tasks.find(cluster);
  return task != placing.tasks.end() && task->second.reason != "ParentEvicted" &&
         task->second.reason != "DrainDependency";
}

bool has_work(const WorkState& work) {
  return work.exists;
}

bool is_unfinished(const WorkState& work) {
  return !work.has_finished;
}

}  // namespace

void Auditor::audit(const Change& change) {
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
  audit_understanding(*part, change);
  if (type == kinds::k_work) {
    if (change.verb == Verb::remove) {
      audit_work_deletion(*part, change.before.value());
    }
    if (!change.after) {
      audit_work_end(*part, change.before.value());
    }
  } else if (change.verb == Verb::remove) {
    require(!change.is_by_product(), Promise::only_ours, "deleted " + describe(change.ref));
    part->has_finished = false;
    for (auto& [member, stay] : part->stays) {
      stay.is_released = stay.may_lose_data = true;
      stay.eviction.reset();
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
    require(listed.contains(api), Promise::unknown_is_not_absent,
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
  Shares targets = read_placing(change.before).targets;
  targets.erase(m_command->server);
  for (Json* spec : {&before, &after}) {
    spec->erase("clusters");
    spec->erase("suspension");
  }
  const Placing placing = read_placing(change.after);
  return before == after &&
         (placing.targets == targets || placing.targets == read_placing(change.before).targets);
}

/// A binding that has an unsupported field must be left as it is, and so must its Works.
void Auditor::audit_understanding(const PartHistory& part, const Change& change) {
  const bool changes_work =
      change.ref.type == kinds::k_work &&
      !is_detaching(cluster_of(change.after.value_or(change.before.value_or(Object())))) &&
      (!change.before ||
       (change.after && change.after->meta().generation != change.before->meta().generation));
  const auto is_understood = [](const Placing& placing) { return !placing.has_novelty; };
  if (change.is_by_product() && !only_drops_detached(change) &&
      (has_novelty(change.before) ||
       (changes_work && !part.placing.any(history.horizon(), is_understood)))) {
    report(Violation{
        Promise::only_ours,
        describe(change.ref) + " is changed, though its binding has a field that the core lacks"});
  }
}

void Auditor::audit_binding(PartHistory& part, const Change& change) {
  if (!change.before || !change.after || change.after->is_terminating() ||
      change.before->meta().generation == change.after->meta().generation) {
    return;
  }
  const bool is_drain = change.writer == k_command && m_command->action == Action::drain;
  Move move{part, *change.after, read_placing(change.before), part.placing.current(),
            is_drain ? m_command : nullptr};
  const auto loses_member = [&](const auto& target) {
    return history.clusters.at(target.first).is_leaving && !move.to.targets.contains(target.first);
  };
  move.is_asked = !part.part.is_dependency() &&
                  (change.before->annotation("policy.karmada.io/applied-placement") !=
                       kubeio::to_text(kubeio::at(change.after->json(), "spec.placement")) ||
                   (part.app.is_divided() && total(move.from.targets) != move.to.replicas) ||
                   std::any_of(move.from.targets.begin(), move.from.targets.end(), loses_member));
  move.is_cancellation =
      std::any_of(move.from.tasks.begin(), move.from.tasks.end(),
                  [&](const auto& task) { return move.to.targets.contains(task.first); });
  if (move.is_asked) {
    part.reshaped = history.now();
  }
  for (auto& [name, stay] : part.stays) {
    if (move.to.targets.contains(name)) {
      stay.eviction.reset();
    }
    if (move.to.keeps(name)) {
      stay.moved_away.reset();
    }
    if (history.clusters.at(name).is_leaving) {
      continue;
    }
    if (move.from.targets.contains(name) && !move.to.targets.contains(name)) {
      audit_departure(move, name);
    }
    if (move.from.keeps(name) && !move.to.keeps(name)) {
      audit_release(move, name);
    } else if (stay.eviction && has_own_task(move.from, name) && !has_own_task(move.to, name) &&
               (move.drain == nullptr || contains(move.to.allowed, name))) {
      // The part's own eviction is over, and the copy stays only as a dependency of its workload.
      report(audit_replacement(history, {part, name, move.from, move.to, move.drain}));
    }
  }
  audit_gains(move);
}

/// Checks the clusters that the write adds to the targets, or gives more replicas.
void Auditor::audit_gains(const Move& move) {
  PartHistory& part = move.part;
  const Time since = history.horizon();
  bool loses_finished = false;
  for (const auto& [name, replicas] : move.from.targets) {
    const bool has_finished = !part.on(name).work.any(since, is_unfinished);
    part.has_finished = part.has_finished || has_finished;
    loses_finished = loses_finished || (has_finished && !move.to.targets.contains(name));
  }
  // A Job that is placed on all of its clusters may start on a cluster that is added, unless that
  // cluster replaces one where the Job has finished.
  const bool is_move = loses_finished || part.app.strategy != Strategy::everywhere;
  for (const auto& [name, replicas] : gains(part.app, move.from.targets, move.to.targets)) {
    // The member already has a copy, so making it a target again starts nothing new.
    if (move.from.names(name) || part.on(name).is_marked.was(since, true)) {
      continue;
    }
    require(part.part.role != Role::workload || !part.app.has_replicas() || history.was_ready(name),
            Promise::destination,
            fmt::format("{} gains replicas on {}, which is not Ready", part.name(), name));
    require(!part.has_finished || !is_move, Promise::finished_jobs,
            fmt::format("{} has finished, and is given to {}", part.name(), name));
  }
}

/// Checks a write that removes the cluster from the binding's targets.
void Auditor::audit_departure(const Move& move, const std::string& cluster) {
  const App& app = move.part.app;
  if (move.to.tasks.contains(cluster)) {
    Eviction eviction{history.now(), move.from.targets, {}, move.is_cancellation};
    for (const auto& [name, stay] : move.part.stays) {
      if (move.from.keeps(name) || stay.work.any(history.horizon(), has_work)) {
        eviction.companions.push_back(name);
      }
    }
    move.part.stays.at(cluster).eviction = std::move(eviction);
    if (!move.is_cancellation) {
      audit_eviction(move, cluster);
    }
    return;
  }
  const bool has_share_anyway =
      app.strategy == Strategy::everywhere ||
      (app.strategy == Strategy::weighted && move.to.replicas >= std::ssize(move.to.allowed));
  require(!contains(move.to.allowed, cluster) || move.is_cancellation ||
              (move.is_asked && !has_share_anyway),
          m_world.script.settings.failover ? Promise::make_before_break : Promise::failover_off,
          fmt::format("{} leaves {}, unasked and with no eviction", move.part.name(), cluster));
}

void Auditor::audit_eviction(const Move& move, const std::string& cluster) {
  const App& app = move.part.app;
  const Time since = history.horizon();
  const std::string evicts = fmt::format("{} is evicted from {}", move.part.name(), cluster);
  const Shares takers = gains(app, move.from.targets, move.to.targets);
  for (const auto& [name, replicas] : takers) {
    require(history.was_ready(name), Promise::destination,
            fmt::format("{} to {}, which is unready", evicts, name));
  }
  if (move.drain != nullptr) {
    require(!move.to.targets.empty() &&
                (!app.is_divided() || total(move.to.targets) >= move.to.replicas),
            Promise::destination, evicts + " with nowhere to go");
  } else {
    const std::string& reason = move.to.tasks.at(cluster).reason;
    if (reason == "ApplicationFailure") {
      require(!app.application_purge.empty() && move.part.on(cluster).was_unhealthy,
              Promise::failover_off,
              evicts + ", though its policy does not ask for that or it was never unhealthy");
    } else if (app.application_purge.empty()) {
      require(m_world.script.settings.failover, Promise::failover_off,
              evicts + " with failover off");
    }
    require(reason != "TaintUntolerated" || history.clusters.at(cluster).evicts.was(since, true),
            Promise::failover_off, evicts + ", which has no NoExecute taint");
    require(!takers.empty() && total(move.to.targets) >= total(move.from.targets),
            Promise::destination, evicts + " with nowhere to go");
    require(history.most_are_ready.was(since, true), Promise::pause,
            evicts + " while most clusters are unready");
  }
  require(has_event(move.binding.uid(), cluster), Promise::recorded_reason,
          evicts + " with no Event");
}

/// Checks a write after which the binding no longer keeps a Work for the cluster.
void Auditor::audit_release(const Move& move, const std::string& cluster) {
  const PartHistory& part = move.part;
  const PartHistory& workload = history.workload(part.app);
  Stay& stay = move.part.stays.at(cluster);
  const bool is_eviction = stay.eviction && (move.from.holds(cluster) || move.to.names(cluster)) &&
                           (has_own_task(move.from, cluster) || has_own_task(move.to, cluster));
  const bool follows_workload = !is_eviction && !move.from.targets.contains(cluster);
  const bool is_by_user =
      !is_eviction && !follows_workload && (move.is_asked || !contains(move.to.allowed, cluster));
  stay.is_released = true;
  stay.may_lose_data = is_by_user || (move.drain != nullptr && move.drain->deletes_volumes) ||
                       (follows_workload && workload.on(cluster).may_lose_data);
  if (is_by_user) {
    return;
  }
  const Release release{part, cluster, move.from, move.to, move.drain};
  // If the policy no longer selects the cluster, a drain may release the copy without a
  // replacement, as the change of the policy alone would have done.
  const bool is_unwanted = !follows_workload && !contains(move.to.allowed, cluster);
  if (is_eviction) {
    audit_task_end(move, cluster);
  }
  if (is_eviction && (!is_unwanted || move.drain == nullptr)) {
    report(audit_replacement(history, release));
  }
  if (!stay.may_lose_data) {
    report(audit_data(history, release));
  }
  if (follows_workload) {
    const auto lets_go = [&](const Placing& placing) { return !placing.keeps(cluster); };
    require(workload.placing.any(history.horizon(), lets_go), Promise::wholeness,
            fmt::format("{} leaves {}, where its workload is wanted", part.name(), cluster));
  } else if (!is_unwanted && stay.work.current().exists) {
    report(audit_wholeness(history, release));
    stay.moved_away = history.now();
  }
}

void Auditor::audit_task_end(const Move& move, const std::string& cluster) {
  const App& app = move.part.app;
  const std::string goes =
      fmt::format("the old copy of {} on {} is let go", move.part.name(), cluster);
  const Task& task = (move.to.tasks.contains(cluster) ? move.to : move.from).tasks.at(cluster);
  require(history.was_ready(cluster), Promise::judged_afresh,
          goes + " before that cluster is back");
  if (move.drain != nullptr) {
    require(task.purge_mode != "Directly" || move.drain->allows_downtime,
            Promise::make_before_break, goes + " Directly, with no --allow-downtime");
  } else {
    require(history.most_are_ready.was(history.horizon(), true), Promise::pause,
            goes + " while most clusters are unready");
  }
  require(task.purge_mode != "Never" || task.reason == "VolumeKept", Promise::make_before_break,
          goes + " under the purge mode Never");
  require(task.purge_mode != "Directly" || app.directly || app.application_purge == "Directly",
          Promise::make_before_break, goes + " Directly, unasked");
}

void Auditor::audit_work_deletion(const PartHistory& part, const Object& work) {
  const std::string cluster = cluster_of(work);
  // A temporary Work only tracks the copy while the real Work is being recreated.
  if (!work.annotation("musterctl.karmada.io/stands-in-for").empty() || is_detaching(cluster)) {
    return;
  }
  const std::string deleted = fmt::format("the Work of {} on {} is deleted", part.name(), cluster);
  const auto lets_go = [&](const Placing& placing) { return !placing.keeps(cluster); };
  require(part.placing.any(history.horizon(), lets_go), Promise::unknown_is_not_absent,
          deleted + ", though its binding wants it");
  require(has_event("", work.uid()), Promise::recorded_reason, deleted + " with no Event");
}

/// Checks that a Work which has disappeared has not left its copy behind.
void Auditor::audit_work_end(const PartHistory& part, const Object& work) {
  const std::string cluster = cluster_of(work);
  const auto others = m_world.control_plane().list({kinds::k_work, work.ns()});
  const auto is_its = [&](const Object& other) { return subject_of(other) == part.name(); };
  // A detach may delete a copy after the copy's Work, so only `check_convergence` checks what a
  // detach leaves.
  if (is_detaching(cluster) || std::any_of(others.begin(), others.end(), is_its)) {
    return;
  }
  const auto copy = m_world.server(cluster).get(part.part.ref);
  require(!copy || !is_managed(*copy), Promise::nothing_dangles,
          fmt::format("{} stays on {}, and its Work has gone", part.name(), cluster));
}

void Auditor::audit_copy(const PartHistory& part, const Change& change) {
  if (!change.is_by_product()) {
    return;
  }
  const std::string& cluster = change.server;
  if (!change.before) {
    audit_start(part, cluster);
    return;
  }
  const std::string copy = fmt::format("{} on {}", part.name(), cluster);
  // A detach removes Karmada's labels and annotations from the copies that it keeps or cannot
  // check, and may write to those copies again later.
  const bool is_foreign = part.part.role == Role::workload && contains(part.app.taken_on, cluster);
  require(is_managed(*change.before) || (change.after && part.app.overwrite) ||
              (change.writer == k_command && is_detaching(cluster) &&
               (!is_foreign || part.app.overwrite)),
          Promise::only_ours, copy + " is someone else's, and is changed or deleted");
  if (change.after) {
    return;
  }
  require(!part.app.preserve, Promise::nothing_dangles,
          copy + " is deleted, though its policy preserves it");
  if (!is_detaching(cluster)) {
    require(part.on(cluster).is_marked.was(history.horizon(), true), Promise::unknown_is_not_absent,
            copy + " is deleted, and its Work is not");
  } else if (!part.on(cluster).is_released) {
    audit_detached_copy(part, cluster);
  }
}

void Auditor::audit_detached_copy(const PartHistory& part, const std::string& cluster) {
  const Detach& detach = m_detaches.at(cluster);
  const Stay& stay = part.on(cluster);
  const std::string deletes = fmt::format("a detach deletes {} on {}", part.name(), cluster);
  require(!detach.incident->keeps_workloads, Promise::data, deletes + ", with --keep-workloads");
  require(part.part.role != Role::definition ||
              !m_world.server(cluster).get(local_object_ref(part.app)),
          Promise::data, deletes + ", and the member's own object of that kind");
  // The detach cannot be expected to see a PVC that was created after the detach began, or less
  // than `k_staleness` before.
  const auto had_it = [&](const auto& span) { return span.from < detach.began - k_staleness; };
  const bool has_volume =
      part.part.role == Role::volume
          ? stay.healthy.any_span(history.now(),
                                  [&](const auto& span) { return span.value && had_it(span); })
          : stay.owns_claim.any_span(history.now(),
                                     [&](const auto& span) { return span.value && had_it(span); });
  require(!has_volume || detach.incident->deletes_volumes, Promise::data,
          deletes + " with its volume, and with no --delete-volumes");
}

/// Checks the creation of a copy on a member.
void Auditor::audit_start(const PartHistory& part, const std::string& cluster) {
  require(part.on(cluster).work.any(history.horizon(), is_unfinished), Promise::finished_jobs,
          fmt::format("{} has finished on {}, and starts there again", part.name(), cluster));
  if (part.part.role != Role::workload) {
    return;
  }
  for (const auto& [name, task] : part.placing.current().tasks) {
    const auto old = m_world.server(name).get(part.part.ref);
    const auto& eviction = part.on(name).eviction;
    require(task.purge_mode != "Directly" || !old || !is_managed(*old) ||
                (eviction && contains(eviction->companions, cluster)),
            Promise::make_before_break,
            fmt::format("{} starts on {} before it has gone from {}, under Directly", part.name(),
                        cluster, name));
  }
}

void Auditor::require(bool holds, Promise promise, const std::string& otherwise) {
  if (!holds) {
    report(Violation{promise, otherwise});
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
