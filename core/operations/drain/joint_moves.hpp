#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/operations/drain/evict.hpp"

// Decides the next step of the drain for several members at once. A workload leaves all of the
// drained members in one write, except those on which its copy has to stay.
namespace core {

/// One member's part in one reconcile.
struct MemberMoves {
  const DrainRequest* request = nullptr;
  const Cluster* cluster = nullptr;
  DrainItems items;
  std::map<std::string, DrainResult> results;  ///< With the same keys as `items`.
};

/// By the member's name.
using JointMoves = std::map<std::string, MemberMoves>;

/// Fills in each member's `results`. Afterwards no result starts an eviction from a drained member
/// whose own result does not start the same eviction.
void reconcile_joint_moves(View& view, JointMoves& all);

/// Merges the results' plans, with at most one write for each binding. A binding's eviction starts
/// only after all its dependencies have been pinned.
[[nodiscard]] Plan joint_move_writes(View& view, const JointMoves& all);

}  // namespace core
