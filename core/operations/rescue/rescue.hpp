#pragma once

#include <map>
#include <string>

#include "core/engine/driver/driver.hpp"
#include "core/operations/rescue/classify.hpp"

// `rescue` cancels the evictions and pending deletions of objects that are still wanted on a
// member, usually after an outage. Karmada has no counterpart: it never cancels an eviction.
namespace core {

struct RescueRequest {
  std::string name;
  RescueOptions options;
  Duration wait{};
};

enum class RescueResult {
  left,        ///< The object was not rescued, and its `RescueVerdict` says why.
  unfinished,  ///< The object is wanted, and is not yet safe.
  saved,       ///< The member object has survived, and is no longer in danger.
  uncertain,   ///< The Work is recreated, but the member was Ready and may have deleted the object.
  recreated,   ///< The object had already been deleted, and is propagated again.
};

struct RescueEntry {
  /// The case as it was when it first had its latest verdict.
  RescueCase found;
  RescueResult result = RescueResult::left;
  /// The object was wanted or had a pending write at some point, so this run may have written
  /// something for it.
  bool was_wanted = false;
};

struct RescueSummary {
  std::map<std::string, RescueEntry> entries;  ///< By object.
};

/// Saves every wanted object on the member, and then fails if any object is blocked or could not be
/// assessed. The job writes each object's result to `summary`, which must outlive the job.
[[nodiscard]] Job rescue_job(const RescueRequest& request, RescueSummary& summary);

}  // namespace core
