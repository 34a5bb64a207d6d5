#include "core/operations/drain/drain.hpp"

#include <algorithm>
#include <utility>

#include "core/api/kinds.hpp"
#include "core/api/names.hpp"
#include "core/api/work.hpp"
#include "core/controllers/cluster/taint.hpp"
#include "core/controllers/placement/binding_state.hpp"
#include "core/controllers/placement/dependencies.hpp"
#include "core/controllers/placement/eviction_intent.hpp"
#include "core/election/leases.hpp"
#include "core/helper/hints.hpp"
#include "core/membership/preflight.hpp"
#include "core/operations/drain/evict.hpp"

namespace core {
namespace {

/// The timeout of each phase that waits only for responses from the control plane.
constexpr Duration k_drain_read_timeout = 2min;

using MoveState = DrainMove::State;

/// The Clusters, bindings and Works that a drain reads.
struct DrainSnapshot {
  Fleet fleet;
  Objects bindings;
  Objects works;  ///< Only those of the drained member.
};

Required<DrainSnapshot> read_drain_snapshot(View& view, const std::string& name) {
  const auto fleet = read_fleet(view);
  const auto namespaced = view.list(k_control_plane, {kinds::k_binding}, ReadMode::watch_all);
  const auto cluster_wide =
      view.list(k_control_plane, {kinds::k_cluster_binding}, ReadMode::watch_all);
  const auto works =
      view.list(k_control_plane, {kinds::k_work, execution_namespace(name)}, ReadMode::watch_all);
  if (const Unknown* unknown = first_unknown(namespaced, cluster_wide, works, fleet)) {
    return *unknown;
  }
  DrainSnapshot snapshot{.fleet = *fleet, .bindings = *namespaced, .works = *works};
  snapshot.bindings.insert(snapshot.bindings.end(), cluster_wide->begin(), cluster_wide->end());
  return snapshot;
}

/// Keeps a dependency on `clusters` while its parent is drained from them. Adds an eviction task
/// that suppresses the deletion for each cluster where nothing else would keep the dependency.
Plan pin_dependency(View& view, const DrainRequest& request, const Binding& dependency,
                    std::vector<std::string> clusters) {
  std::erase_if(clusters, [&](const std::string& name) { return !dependency.wants_work_in(name); });
  return keep_dependency(dependency, clusters,
                         {.reason = k_drain_dependency_reason,
                          .message = "what needs it there is being drained",
                          .producer = drain_producer(request.name),
                          .suppress_deletion = true,
                          .created = view.server_time(k_control_plane)});
}

/// Merges the bindings' plans, with at most one write for each binding. A binding's eviction starts
/// only after all its dependencies have been pinned.
Plan drain_writes(View& view, const DrainRequest& request, const DrainItems& items,
                  const std::map<std::string, DrainResult>& results) {
  // The removal verdicts assume that the planned evictions have started. Until they have, no old
  // copy may be deleted.
  const bool are_starting = std::any_of(results.begin(), results.end(), [&](const auto& entry) {
    const DrainItem& item = items.at(entry.first);
    return !entry.second.leaving.empty() && item.is_workload && !item.is_purged_directly() &&
           !item.destination->replacements.empty();
  });
  std::map<std::string, Plan> plans;
  for (const auto& [uid, result] : results) {
    if (are_starting && result.leaving.empty()) {
      continue;
    }
    const auto dependents = result.leaving.empty()
                                ? Objects()
                                : dependency_bindings_of(view, items.at(uid).binding().object);
    bool is_pinned = dependents.is_present();
    for (const Object& dependent : is_pinned ? *dependents : Objects()) {
      Plan pin = pin_dependency(view, request, read_binding(dependent), result.leaving);
      if (!pin.steps.empty()) {
        is_pinned = false;
        plans[dependent.uid()] = std::move(pin);
      }
    }
    if (is_pinned) {
      plans.try_emplace(uid, result.plan);
    }
  }
  Plan all;
  for (auto& [uid, plan] : plans) {
    all.merge(std::move(plan));
  }
  return all;
}

/// Adds an entry for each Work on the member that came from a binding, and has no entry yet.
/// Usually the eviction has ended, and the Work is still being deleted.
void add_remaining_works(DrainSummary& moves, const DrainSnapshot& snapshot,
                         const std::string& name) {
  std::map<std::string, Object> bindings;
  for (const Object& binding : snapshot.bindings) {
    bindings[binding_id_of(binding)] = binding;
  }
  for (const Object& object : snapshot.works) {
    const std::string& id = binding_id_of(object);
    const auto manifest = first_manifest(object);
    if (id.empty() || !manifest) {
      continue;
    }
    DrainMove move{.reason = "its old copy is being removed",
                   .next = hints::musterctl({"doctor", name})};
    const auto binding = bindings.find(id);
    const bool is_bound = binding != bindings.end();
    if (is_bound && !object.is_terminating() &&
        read_binding(binding->second).is_dispatch_suspended(name)) {
      move = staying_while_suspended(name);
    } else if (!is_bound && !object.is_terminating()) {
      move = staying("its Work has no binding, so nothing says where it may go", move.next);
    } else if (!are_ready(snapshot.fleet, {name})) {
      move = staying_while_unready(name);
    }
    move.object = describe_manifest(*manifest);
    moves.try_emplace(is_bound ? binding->second.uid() : object.uid(), std::move(move));
  }
}

/// Adds an entry for each `purgeMode: Directly` workload whose replacement is not yet healthy. Its
/// old copy and its eviction task are gone before the replacement starts, so only the previous
/// `summary` shows that the drain has to wait for it.
void add_starting_replacements(View& view, DrainSummary& moves, const DrainSummary& summary,
                               const DrainSnapshot& snapshot, const std::string& name) {
  for (const Object& object : snapshot.bindings) {
    const auto known = summary.find(object.uid());
    if (known == summary.end() || moves.contains(object.uid()) ||
        !read_binding(object).purges_directly()) {
      continue;
    }
    const Binding binding = read_binding(object);
    const removal::Move move{.replacements = target_names(binding.clusters)};
    const auto health =
        removal::judge_replacement(view, binding, name, move, {.assumes_health = true});
    if (health.is_unknown() || !health->allows()) {
      const std::string& state = health.is_unknown() ? health.unknown().error.cause : health->why();
      moves.try_emplace(object.uid(),
                        DrainMove{.object = known->second.object,
                                  .reason = "its old copy has been deleted, and " + state});
    }
  }
}

/// Replaces `summary` with `moves`. An object that was in `summary` and is no longer on the member
/// counts as moved, or is dropped if its binding has been deleted.
void update_drain_summary(DrainSummary& summary, DrainSummary moves, const DrainSnapshot& snapshot,
                          const std::string& name) {
  for (const Object& object : snapshot.bindings) {
    if (const auto known = summary.find(object.uid()); known != summary.end()) {
      moves.try_emplace(object.uid(), DrainMove{MoveState::moved, known->second.object});
    }
    if (const auto move = moves.find(object.uid()); move != moves.end()) {
      for (const TargetCluster& target : read_binding(object).destinations()) {
        if (target.name != name) {
          move->second.to.push_back(target.name);
        }
      }
    }
  }
  summary = std::move(moves);
}

Plan await_unless_denied(const Unknown& unknown) {
  return kubeio::is_denied(unknown.error) ? Plan().require(unknown) : Plan::awaiting(unknown);
}

/// Updates `summary`, and returns the writes that are possible now. What each object waits for is
/// in `summary`, not in the plan.
Plan advance_drain(View& view, const DrainRequest& request, DrainSummary& summary) {
  const auto snapshot = read_drain_snapshot(view, request.name);
  if (snapshot.is_unknown()) {
    return await_unless_denied(snapshot.unknown());
  }
  const Cluster* cluster = find_cluster(snapshot->fleet, request.name);
  if (cluster == nullptr || cluster->object.is_terminating() || !is_cordoned(*cluster)) {
    return Plan::failing(
        {.cluster = request.name,
         .cause = "the member was uncordoned or detached while the drain was running",
         .next = "check the member's state before you drain it again: " +
                 hints::musterctl({"get", "clusters"})});
  }
  const auto items = read_drain_items(view, request, snapshot->fleet, snapshot->bindings);
  if (items.is_unknown()) {
    return await_unless_denied(items.unknown());
  }
  const auto results = reconcile_drain_items(view, request, *cluster, *items);
  DrainSummary moves;
  for (const auto& [uid, result] : results) {
    moves[uid] = result.move;
  }
  if (!request.dry_run) {
    add_remaining_works(moves, *snapshot, request.name);
    add_starting_replacements(view, moves, summary, *snapshot, request.name);
  }
  update_drain_summary(summary, std::move(moves), *snapshot, request.name);
  // A binding with a pending read counts as moving, which may be wrong, so write nothing yet.
  return view.has_pending_reads() ? Plan() : drain_writes(view, request, *items, results);
}

Plan await_drain(View& view, const DrainRequest& request, DrainSummary& summary) {
  Plan plan = advance_drain(view, request, summary);
  const bool is_moving = std::any_of(summary.begin(), summary.end(), [](const auto& entry) {
    return entry.second.state == MoveState::moving;
  });
  if (!is_moving || view.has_pending_reads()) {
    return plan;
  }
  for (const auto& [key, move] : summary) {
    if (move.state == MoveState::moving && !request.dry_run) {
      plan.waits.push_back({.cluster = request.name,
                            .object = move.object,
                            .cause = move.reason,
                            .next = move.next});
    } else if (move.state == MoveState::stays && !request.dry_run) {
      plan.notes.push_back(
          {Note::Kind::warning, request.name, move.object, "it will stay: " + move.reason});
    }
  }
  if (is_manager_down(view, plan, request.name)) {
    plan.notes.push_back({Note::Kind::warning, k_control_plane.cluster, "",
                          "no controller-manager is running, and nothing moves until one does"});
  }
  return plan;
}

Plan check_drain(View& view, const DrainRequest& request) {
  const std::string& name = request.name;
  Plan plan;
  const auto cluster = named_cluster(view, plan, name);
  if (!cluster) {
    return plan;
  }
  if (cluster->object.is_terminating()) {
    return Plan::failing({.kind = ErrorKind::refused,
                          .cluster = name,
                          .cause = "it is being detached, so it is too late to drain it",
                          .next = hints::musterctl({"doctor", name})});
  }
  check_permissions(view, plan, k_control_plane,
                    {{"patch", {kinds::k_cluster, "", name}},
                     {"patch", {kinds::k_binding}},
                     {"patch", {kinds::k_cluster_binding}}});
  const auto snapshot = read_drain_snapshot(view, name);
  if (snapshot.is_unknown()) {
    return plan.require(snapshot.unknown());
  }
  const auto items = read_drain_items(view, request, snapshot->fleet, snapshot->bindings);
  return items.is_unknown() ? plan.require(items.unknown()) : plan;
}

}  // namespace

Phase drain_preflight_phase(const DrainRequest& request) {
  return {.title = "Checking " + request.name,
          .reconcile = [request](View& view) { return check_drain(view, request); },
          .limit = k_drain_read_timeout};
}

Job drain_job(const DrainRequest& request, DrainSummary& summary) {
  const std::string& name = request.name;
  return {name,
          {drain_preflight_phase(request),
           cordon_phase(name, true),
           {.title = "Starting the moves",
            .reconcile = [request,
                          &summary](View& view) { return advance_drain(view, request, summary); },
            .limit = std::max(request.wait, k_drain_read_timeout)},
           {.title = "Moving workloads off " + name,
            .reconcile = [request,
                          &summary](View& view) { return await_drain(view, request, summary); },
            .limit = request.dry_run ? k_drain_read_timeout : request.wait,
            .min_duration = 1s}}};
}

}  // namespace core
