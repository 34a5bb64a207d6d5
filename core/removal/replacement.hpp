#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/api/binding.hpp"
#include "core/engine/cache/view.hpp"
#include "core/removal/verdict.hpp"

// The replacement check: whether a healthy copy on another cluster has taken over from the copy
// that is to be removed.
namespace core::removal {

/// How a copy leaves its member.
struct Move {
  /// The clusters that take over. The binding places the object on each of them.
  std::vector<std::string> replacements;
  /// The object already ran on all of those clusters, so one healthy copy among them is enough.
  bool needs_only_one = false;
  std::int64_t replicas = 0;  ///< The replicas that the binding had assigned to the member.
  /// The copy need not wait for a replacement: the purge mode is `Directly`, or the copy is a
  /// dependency, or the copy was itself a replacement in an eviction that has been cancelled.
  bool waives_replacement = false;
};

struct ReplacementOptions {
  /// An applied copy counts as healthy if its kind has no health interpretation.
  bool assumes_health = false;
  /// No controller acts in a dry run, so a Work that has yet to be created or updated counts as
  /// healthy.
  bool dry_run = false;
  /// The members that are being drained together. A copy on one of them replaces no other copy.
  std::vector<std::string> drained;
};

/// Checks the replacements by their Works, because a binding's status still reports a cluster as
/// healthy for a while after that cluster was assigned more replicas. The result is unknown only
/// while a read is pending.
[[nodiscard]] Required<Verdict> judge_replacement(View& view, const Binding& binding,
                                                  const std::string& member, const Move& move,
                                                  const ReplacementOptions& options);

/// Whether `cluster` is Ready and has the binding's object applied, with replicas if the copy on
/// `member` has any. The health of the object is not checked.
[[nodiscard]] Required<bool> also_runs_on(View& view, const Binding& binding,
                                          const std::string& member, const std::string& cluster);

}  // namespace core::removal
