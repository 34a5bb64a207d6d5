#include "core/operations/drain/drain.hpp"

#include <algorithm>
#include <utility>

#include "core/api/kinds.hpp"
#include "core/api/names.hpp"
#include "core/api/work.hpp"
#include "core/controllers/cluster/taint.hpp"
#include "core/controllers/placement/binding_state.hpp"
#include "core/election/leases.hpp"
#include "core/helper/hints.hpp"
#include "core/membership/preflight.hpp"
#include "core/operations/drain/joint_moves.hpp"
#include "kubeio/base/text.hpp"

namespace core {
namespace {

/// The timeout of each phase that waits only for responses from the control plane.
constexpr Duration k_drain_read_timeout = 2min;

using MoveState = DrainMove::State;

/// The Clusters, bindings and Works that a drain reads.
struct DrainSnapshot {
  Fleet fleet;
  Objects bindings;
  std::map<std::string, Objects> works;  ///< Those of each drained member.
};

Required<DrainSnapshot> read_drain_snapshot(View& view, const std::vector<std::string>& members) {
  const auto fleet = read_fleet(view);
  const auto namespaced = view.list(k_control_plane, {kinds::k_binding}, ReadMode::watch_all);
  const auto cluster_wide =
      view.list(k_control_plane, {kinds::k_cluster_binding}, ReadMode::watch_all);
  DrainSnapshot snapshot;
  std::optional<Unknown> gap;
  for (const std::string& name : members) {
    const auto works =
        view.list(k_control_plane, {kinds::k_work, execution_namespace(name)}, ReadMode::watch_all);
    if (const Unknown* unknown = first_unknown(namespaced, cluster_wide, works, fleet)) {
      gap = *unknown;
    } else {
      snapshot.works[name] = *works;
    }
  }
  if (gap) {
    return *gap;
  }
  snapshot.fleet = *fleet;
  snapshot.bindings = *namespaced;
  snapshot.bindings.insert(snapshot.bindings.end(), cluster_wide->begin(), cluster_wide->end());
  return snapshot;
}

/// Adds an entry for each Work on the member that came from a binding, and has no entry yet.
/// Usually the eviction has ended, and the Work is still being deleted.
void add_remaining_works(DrainSummary& moves, const DrainSnapshot& snapshot,
                         const std::string& name) {
  std::map<std::string, Object> bindings;
  for (const Object& binding : snapshot.bindings) {
    bindings[binding_id_of(binding)] = binding;
  }
  for (const Object& object : snapshot.works.at(name)) {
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
                               const DrainSnapshot& snapshot, const DrainRequest& request) {
  for (const Object& object : snapshot.bindings) {
    const auto known = summary.find(object.uid());
    if (known == summary.end() || moves.contains(object.uid()) ||
        !read_binding(object).purges_directly()) {
      continue;
    }
    const Binding binding = read_binding(object);
    removal::Move move{.replacements = target_names(binding.clusters)};
    std::erase_if(move.replacements, [&](const std::string& name) {
      return kubeio::contains(request.together, name);
    });
    const auto health =
        removal::judge_replacement(view, binding, request.name, move, {.assumes_health = true});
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
                          const DrainRequest& request) {
  for (const Object& object : snapshot.bindings) {
    if (const auto known = summary.find(object.uid()); known != summary.end()) {
      moves.try_emplace(object.uid(), DrainMove{MoveState::moved, known->second.object});
    }
    if (const auto move = moves.find(object.uid()); move != moves.end()) {
      for (const TargetCluster& target : read_binding(object).destinations()) {
        if (!request.drains(target.name)) {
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

void summarise_moves(View& view, const MemberMoves& member, const DrainSnapshot& snapshot,
                     DrainSummary& summary) {
  const DrainRequest& request = *member.request;
  DrainSummary moves;
  for (const auto& [uid, result] : member.results) {
    moves[uid] = result.move;
  }
  if (!request.dry_run) {
    add_remaining_works(moves, snapshot, request.name);
    add_starting_replacements(view, moves, summary, snapshot, request);
  }
  update_drain_summary(summary, std::move(moves), snapshot, request);
}

/// Updates the members' summaries, and returns the writes that are possible now. What each object
/// waits for is in the summaries, not in the plan.
Plan advance_drain(View& view, const std::vector<DrainedMember>& members) {
  const auto snapshot = read_drain_snapshot(view, members.front().request.members());
  if (snapshot.is_unknown()) {
    return await_unless_denied(snapshot.unknown());
  }
  JointMoves all;
  Plan obstacles;
  for (const DrainedMember& member : members) {
    const DrainRequest& request = member.request;
    const Cluster* cluster = find_cluster(snapshot->fleet, request.name);
    if (cluster == nullptr || cluster->object.is_terminating() || !is_cordoned(*cluster)) {
      obstacles.failures.push_back(
          {.cluster = request.name,
           .cause = "the member was uncordoned or detached while the drain was running",
           .next = "check the member's state before you drain it again: " +
                   hints::musterctl({"get", "clusters"})});
      continue;
    }
    const auto items = read_drain_items(view, request, snapshot->fleet, snapshot->bindings);
    if (items.is_unknown()) {
      obstacles.merge(await_unless_denied(items.unknown()));
    } else {
      all.emplace(request.name, MemberMoves{&request, cluster, *items});
    }
  }
  if (!obstacles.is_settled()) {
    return obstacles;
  }
  reconcile_joint_moves(view, all);
  for (const auto& [request, summary] : members) {
    summarise_moves(view, all.at(request.name), *snapshot, *summary);
  }
  // A binding with a pending read counts as moving, which may be wrong, so write nothing yet.
  return view.has_pending_reads() ? Plan() : joint_move_writes(view, all);
}

Plan await_drain(View& view, const std::vector<DrainedMember>& members) {
  Plan plan = advance_drain(view, members);
  const auto moving = std::find_if(members.begin(), members.end(), [](const DrainedMember& member) {
    return is_moving(*member.summary);
  });
  if (moving == members.end() || view.has_pending_reads()) {
    return plan;
  }
  for (const auto& [request, summary] : members) {
    for (const auto& [key, move] : *summary) {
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
  }
  if (is_manager_down(view, plan, moving->request.name)) {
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
  const auto snapshot = read_drain_snapshot(view, {name});
  if (snapshot.is_unknown()) {
    return plan.require(snapshot.unknown());
  }
  const auto items = read_drain_items(view, request, snapshot->fleet, snapshot->bindings);
  return items.is_unknown() ? plan.require(items.unknown()) : plan;
}

}  // namespace

std::vector<std::string> DrainRequest::members() const {
  return together.empty() ? std::vector{name} : together;
}

bool DrainRequest::drains(const std::string& cluster) const {
  return cluster == name || kubeio::contains(together, cluster);
}

Hint DrainRequest::cancel_command() const {
  hints::Words words = members();
  words.insert(words.begin(), "drain");
  words.emplace_back("--cancel");
  return hints::musterctl(std::move(words));
}

bool is_moving(const DrainSummary& summary) {
  return std::any_of(summary.begin(), summary.end(),
                     [](const auto& entry) { return entry.second.state == MoveState::moving; });
}

Phase drain_preflight_phase(const DrainRequest& request) {
  return {.title = "Checking " + request.name,
          .reconcile = [request](View& view) { return check_drain(view, request); },
          .limit = k_drain_read_timeout};
}

Phase start_moves_phase(const std::vector<DrainedMember>& members) {
  return {.title = "Starting the moves",
          .reconcile = [members](View& view) { return advance_drain(view, members); },
          .limit = std::max(members.front().request.wait, k_drain_read_timeout)};
}

Phase await_moves_phase(const std::vector<DrainedMember>& members) {
  const DrainRequest& request = members.front().request;
  return {.title = "Moving workloads off " + kubeio::first_few(request.members()),
          .reconcile = [members](View& view) { return await_drain(view, members); },
          .limit = request.dry_run ? k_drain_read_timeout : request.wait,
          .min_duration = 1s};
}

Job drain_job(const DrainRequest& request, DrainSummary& summary) {
  const std::vector<DrainedMember> members{{request, &summary}};
  return {request.name,
          {drain_preflight_phase(request), cordon_phase(request.name, true),
           start_moves_phase(members), await_moves_phase(members)}};
}

}  // namespace core
