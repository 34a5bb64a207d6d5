#include "core/operations/drain/drain.hpp"

#include <algorithm>
#include <set>

#include <fmt/core.h>

#include "core/api/kinds.hpp"
#include "core/api/names.hpp"
#include "core/api/work.hpp"
#include "core/controllers/cluster/taint.hpp"
#include "core/controllers/placement/binding_state.hpp"
#include "core/controllers/placement/dependencies.hpp"
#include "core/election/leases.hpp"
#include "core/helper/hints.hpp"
#include "core/membership/preflight.hpp"
#include "core/operations/drain/evict.hpp"
#include "kubeio/base/text.hpp"

namespace core {
namespace {

/// The timeout of each phase that waits only for responses from the control plane.
constexpr Duration k_drain_patience = 2min;

using MoveState = DrainMove::State;

/// The Clusters, bindings and Works that a drain reads.
struct DrainScene {
  Fleet fleet;
  Objects bindings;
  Objects works;  ///< Only those of the drained member.
};

Observed<DrainScene> read_drain_scene(View& view, const std::string& name) {
  const auto fleet = read_fleet(view);
  const auto namespaced = view.list(k_hub, {kinds::k_binding}, Keep::kind);
  const auto cluster_wide = view.list(k_hub, {kinds::k_cluster_binding}, Keep::kind);
  const auto works = view.list(k_hub, {kinds::k_work, execution_namespace(name)}, Keep::kind);
  for (const auto* read : {&namespaced, &cluster_wide, &works}) {
    if (read->is_unknown()) {
      return read->unknown();
    }
  }
  if (fleet.is_unknown()) {
    return fleet.unknown();
  }
  DrainScene scene{.fleet = *fleet, .bindings = *namespaced, .works = *works};
  scene.bindings.insert(scene.bindings.end(), cluster_wide->begin(), cluster_wide->end());
  return scene;
}

/// Merges the bindings' plans, with at most one write for each binding. A binding's eviction starts
/// only after all its dependencies have been pinned.
Plan drain_writes(View& view, const DrainRequest& request, const DrainItems& items,
                  const std::map<std::string, DrainTurn>& turns) {
  // The removal verdicts assume that the planned evictions have started. Until they have, no old
  // copy may be deleted.
  const bool are_starting = std::any_of(turns.begin(), turns.end(), [&](const auto& entry) {
    const DrainItem& item = items.at(entry.first);
    return !entry.second.leaving.empty() && item.is_workload && !item.is_purged_directly() &&
           !item.route->takers.empty();
  });
  std::map<std::string, Plan> plans;
  for (const auto& [uid, turn] : turns) {
    if (are_starting && turn.leaving.empty()) {
      continue;
    }
    const auto dependents =
        turn.leaving.empty() ? Objects() : dependents_of(view, items.at(uid).binding().object);
    bool is_pinned = dependents.is_present();
    for (const Object& dependent : is_pinned ? *dependents : Objects()) {
      Plan pin = pin_dependency(view, request, read_binding(dependent), turn.leaving);
      if (!pin.steps.empty()) {
        is_pinned = false;
        plans[dependent.uid()] = std::move(pin);
      }
    }
    if (is_pinned) {
      plans.try_emplace(uid, turn.plan);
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
void add_departing_works(DrainLedger& moves, const DrainScene& scene, const std::string& name) {
  std::map<std::string, Object> bindings;
  for (const Object& binding : scene.bindings) {
    bindings[binding.label(k_binding_id_label) + binding.label(k_cluster_binding_id_label)] =
        binding;
  }
  for (const Object& object : scene.works) {
    const auto id = object.label(k_binding_id_label) + object.label(k_cluster_binding_id_label);
    const Work work = read_work(object);
    if (id.empty() || work.manifests.empty()) {
      continue;
    }
    DrainMove move{.object = describe_manifest(work.manifests.front()),
                   .reason = "its old copy is being removed",
                   .next = hints::musterctl({"doctor", name})};
    const auto binding = bindings.find(id);
    const bool is_bound = binding != bindings.end();
    if (is_bound && !object.is_terminating() &&
        read_binding(binding->second).is_dispatch_suspended(name)) {
      move.state = MoveState::stays;
      move.reason = "dispatching to " + name + " is suspended";
      move.next = "resume dispatching in its policy, and run the drain again";
    } else if (!is_bound && !object.is_terminating()) {
      move.state = MoveState::stays;
      move.reason = "its Work has no binding, so nothing says where it may go";
    } else if (!are_ready(scene.fleet, {name})) {
      move.state = MoveState::stays;
      move.reason = fmt::format("its old copy cannot be removed while {} is not Ready", name);
      move.next = "run the drain again when the member is Ready, or detach the member with --force";
    }
    moves.try_emplace(is_bound ? binding->second.uid() : object.uid(), std::move(move));
  }
}

/// Adds an entry for each `purgeMode: Directly` workload whose replacement is not yet healthy. Its
/// old copy and its eviction task are gone before the replacement starts, so only the previous
/// `ledger` shows that the drain has to wait for it.
void add_restarting(View& view, DrainLedger& moves, const DrainLedger& ledger,
                    const DrainScene& scene, const std::string& name) {
  for (const Object& object : scene.bindings) {
    const auto known = ledger.find(object.uid());
    if (known == ledger.end() || moves.contains(object.uid()) ||
        read_purge_mode(object.text("spec.failover.cluster.purgeMode")) != PurgeMode::directly) {
      continue;
    }
    const Binding binding = read_binding(object);
    removal::Move move;
    for (const Target& target : binding.clusters) {
      move.replacements.push_back(target.name);
    }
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

/// Replaces `ledger` with `moves`. An object that was in `ledger` and is no longer on the member
/// counts as moved, or is dropped if its binding has been deleted.
void update_drain_ledger(DrainLedger& ledger, DrainLedger moves, const DrainScene& scene,
                         const std::string& name) {
  for (const Object& object : scene.bindings) {
    if (const auto known = ledger.find(object.uid()); known != ledger.end()) {
      moves.try_emplace(object.uid(), DrainMove{MoveState::moved, known->second.object});
    }
    if (const auto move = moves.find(object.uid()); move != moves.end()) {
      for (const Target& target : read_binding(object).destinations()) {
        if (target.name != name) {
          move->second.to.push_back(target.name);
        }
      }
    }
  }
  ledger = std::move(moves);
}

Plan await_unless_denied(const Unknown& unknown) {
  return kubeio::is_denied(unknown.error) ? Plan().require(unknown) : Plan::awaiting(unknown);
}

/// Updates `ledger`, and returns the writes that are possible now. What each object waits for is in
/// `ledger`, not in the plan.
Plan advance_drain(View& view, const DrainRequest& request, DrainLedger& ledger) {
  const auto scene = read_drain_scene(view, request.name);
  if (scene.is_unknown()) {
    return await_unless_denied(scene.unknown());
  }
  const Cluster* cluster = find_cluster(scene->fleet, request.name);
  if (cluster == nullptr || cluster->object.is_terminating() || !is_cordoned(*cluster)) {
    return Plan::failing(
        {.cluster = request.name,
         .cause = "the member was uncordoned or detached while the drain was running",
         .next = "check the member's state before you drain it again: " +
                 hints::musterctl({"get", "clusters"})});
  }
  const auto items = read_drain_items(view, request, scene->fleet, scene->bindings);
  if (items.is_unknown()) {
    return await_unless_denied(items.unknown());
  }
  DrainAssessors assessors(view, request, *items);
  std::map<std::string, DrainTurn> turns;
  DrainLedger moves;
  for (const auto& [uid, item] : *items) {
    turns[uid] = take_drain_turn(view, request, *cluster, *items, item, assessors);
    moves[uid] = turns[uid].move;
  }
  if (!request.dry_run) {
    add_departing_works(moves, *scene, request.name);
    add_restarting(view, moves, ledger, *scene, request.name);
  }
  update_drain_ledger(ledger, std::move(moves), *scene, request.name);
  // A binding with a pending read counts as moving, which may be wrong, so write nothing yet.
  return view.has_unanswered() ? Plan() : drain_writes(view, request, *items, turns);
}

Plan await_drain(View& view, const DrainRequest& request, DrainLedger& ledger) {
  Plan plan = advance_drain(view, request, ledger);
  const bool is_moving = std::any_of(ledger.begin(), ledger.end(), [](const auto& entry) {
    return entry.second.state == MoveState::moving;
  });
  if (!is_moving || view.has_unanswered()) {
    return plan;
  }
  for (const auto& [key, move] : ledger) {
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
  if (is_manager_out(view, plan, request.name)) {
    plan.notes.push_back({Note::Kind::warning, k_hub.cluster, "",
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
  check_permissions(view, plan, k_hub,
                    {{"patch", {kinds::k_cluster, "", name}},
                     {"patch", {kinds::k_binding}},
                     {"patch", {kinds::k_cluster_binding}}});
  if (const auto scene = read_drain_scene(view, name); scene.is_unknown()) {
    plan.require(scene.unknown());
  } else if (const auto items = read_drain_items(view, request, scene->fleet, scene->bindings);
             items.is_unknown()) {
    plan.require(items.unknown());
  }
  return plan;
}

}  // namespace

Stage check_drain_stage(const DrainRequest& request) {
  return {.title = "Checking " + request.name,
          .decide = [request](View& view) { return check_drain(view, request); },
          .limit = k_drain_patience};
}

Job drain_job(const DrainRequest& request, DrainLedger& ledger) {
  const std::string& name = request.name;
  return {
      name,
      {check_drain_stage(request),
       cordon_stage(name, true),
       {.title = "Starting the moves",
        .decide = [request, &ledger](View& view) { return advance_drain(view, request, ledger); },
        .limit = std::max(request.wait, k_drain_patience)},
       {.title = "Moving workloads off " + name,
        .decide = [request, &ledger](View& view) { return await_drain(view, request, ledger); },
        .limit = request.dry_run ? k_drain_patience : request.wait,
        .least = 1s}}};
}

}  // namespace core
