#include "core/operations/drain/joint_moves.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include <fmt/core.h>

#include "core/controllers/placement/dependencies.hpp"
#include "core/controllers/placement/eviction_intent.hpp"

namespace core {
namespace {

/// The drained members from which `result` would evict, although their own results do not.
std::vector<std::string> members_not_leaving(const JointMoves& all, const std::string& uid,
                                             const DrainResult& result) {
  std::vector<std::string> names;
  for (const std::string& name : result.leaving) {
    const auto other = all.find(name);
    if (other != all.end() && other->second.results.at(uid).leaving != result.leaving) {
      names.push_back(name);
    }
  }
  return names;
}

/// The state of a copy that can leave only together with the copy on `member`.
DrainMove held_back_by(const std::string& member, const DrainMove& other) {
  const bool is_waiting = other.state == DrainMove::State::moving;
  return {.state = is_waiting ? other.state : DrainMove::State::stays,
          .reason = fmt::format("it can move only together with its copy on {}, which {}: {}",
                                member, is_waiting ? "has to wait" : "stays", other.reason),
          .next = other.next};
}

/// Plans each move again that would take a copy along which has to stay. Returns the members whose
/// results are now out of date.
std::set<std::string> replan_around_staying_copies(JointMoves& all) {
  std::set<std::string> replanned;
  for (auto& [name, member] : all) {
    for (const auto& [uid, result] : member.results) {
      const auto staying = members_not_leaving(all, uid, result);
      if (staying.empty()) {
        continue;
      }
      DrainItem& item = member.items.at(uid);
      item.kept.insert(item.kept.end(), staying.begin(), staying.end());
      plan_drain_move(*member.request, item);
      if (item.obstacle) {
        item.obstacle = held_back_by(staying.front(), all.at(staying.front()).results.at(uid).move);
      }
      replanned.insert(name);
    }
  }
  return replanned;
}

/// Keeps a dependency on `clusters` while its parent is drained from them. Adds an eviction task
/// that suppresses the deletion for each cluster where nothing else would keep the dependency.
Plan pin_dependency(View& view, const DrainRequest& request, const Binding& dependency,
                    const std::vector<std::string>& clusters) {
  std::vector<EvictionTask> tasks;
  for (const std::string& cluster : clusters) {
    if (dependency.wants_work_in(cluster)) {
      tasks.push_back({.cluster = cluster,
                       .reason = k_drain_dependency_reason,
                       .message = "what needs it there is being drained",
                       .producer = drain_producer(drain_owner(request, cluster)),
                       .suppress_deletion = true,
                       .created = view.server_time(k_control_plane)});
    }
  }
  return keep_dependency(dependency, tasks);
}

/// Whether the member's results start to move a workload that waits for new replacements.
bool starts_replacements(const MemberMoves& member) {
  return std::any_of(member.results.begin(), member.results.end(), [&](const auto& entry) {
    const DrainItem& item = member.items.at(entry.first);
    return !entry.second.leaving.empty() && item.is_workload && !item.is_purged_directly() &&
           !item.destination->replacements.empty();
  });
}

/// The one write to each binding, by the binding's UID.
using BindingWrites = std::map<std::string, DrainResult>;

void add_member_writes(View& view, const MemberMoves& member, BindingWrites& writes) {
  // The removal verdicts assume that the planned evictions have started. Until they have, no old
  // copy may be deleted.
  const bool are_starting = starts_replacements(member);
  for (const auto& [uid, result] : member.results) {
    if (result.plan.steps.empty() || (are_starting && result.leaving.empty())) {
      continue;
    }
    const auto dependents =
        result.leaving.empty()
            ? Objects()
            : dependency_bindings_of(view, member.items.at(uid).binding().object);
    bool is_pinned = dependents.is_present();
    for (const Object& dependent : is_pinned ? *dependents : Objects()) {
      Plan pin = pin_dependency(view, *member.request, read_binding(dependent), result.leaving);
      if (!pin.steps.empty()) {
        is_pinned = false;
        writes[dependent.uid()] = {.plan = std::move(pin)};
      }
    }
    if (!is_pinned) {
      continue;
    }
    const auto [write, is_first] = writes.try_emplace(uid, result);
    if (!is_first && !result.leaving.empty() && write->second.leaving == result.leaving) {
      // Another member's write starts this eviction too, but has only that member's notes.
      write->second.plan.merge({.notes = result.plan.notes});
    }
  }
}

}  // namespace

void reconcile_joint_moves(View& view, JointMoves& all) {
  std::set<std::string> outdated;
  for (const auto& [name, member] : all) {
    outdated.insert(name);
  }
  // Each round adds a member to some item's `kept`, so the rounds end.
  for (; !outdated.empty(); outdated = replan_around_staying_copies(all)) {
    for (const std::string& name : outdated) {
      MemberMoves& member = all.at(name);
      member.results = reconcile_drain_items(view, *member.request, *member.cluster, member.items);
    }
  }
}

Plan joint_move_writes(View& view, const JointMoves& all) {
  BindingWrites writes;
  for (const auto& [name, member] : all) {
    add_member_writes(view, member, writes);
  }
  Plan plan;
  for (auto& [uid, write] : writes) {
    plan.merge(std::move(write.plan));
  }
  return plan;
}

}  // namespace core
