#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/api/binding.hpp"
#include "core/engine/cache/view.hpp"
#include "core/removal/verdict.hpp"

// The replacement question: does another cluster do what the copy does?
namespace core::removal {

/// How a copy leaves its member.
struct Move {
  /// The clusters that take over. The binding places the object on each.
  std::vector<std::string> replacements;
  /// The object was on all of those already, so one healthy copy is enough.
  bool needs_only_one = false;
  std::int64_t replicas = 0;  ///< The share that the member had.
  /// No replacement is waited for: the purge mode is `Directly`, or the copy is a dependency, or
  /// the copy was itself a replacement and the eviction has been cancelled.
  bool waives_replacement = false;
};

struct ReplacementOptions {
  bool assumes_health = false;  ///< Of an applied copy whose health no rule can tell.
  /// No controller acts, so a Work that is yet to be made or changed counts as healthy.
  bool dry_run = false;
};

/// Judges by the replacements' Works, since a binding goes on reporting a cluster as healthy for a
/// while after its share has grown. Unknown only while a read is unanswered, and never absent.
[[nodiscard]] Observed<Verdict> judge_replacement(View& view, const Binding& binding,
                                                  const std::string& member, const Move& move,
                                                  const ReplacementOptions& options = {});

/// Whether the binding's object is applied on that cluster, which is Ready, and has replicas there
/// if it has any on the member. Its health does not count. Never absent.
[[nodiscard]] Observed<bool> also_runs_on(View& view, const Binding& binding,
                                          const std::string& member, const std::string& cluster);

}  // namespace core::removal
