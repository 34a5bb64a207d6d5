#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/engine/driver/driver.hpp"

// A drain is Karmada's graceful eviction, with tasks that suppress the deletion. No controller,
// Karmada's or ours, ever ends such a task, so an old copy goes only when a drain lets it go.
namespace core {

struct DrainRequest {
  std::string name;
  Duration wait = 10min;
  bool deletes_volumes = false;
  bool allows_downtime = false;  ///< Moves what may never run twice, the old copy first.
  bool assumes_health = false;   ///< Of an applied copy whose health no rule can tell.
  /// For a copy in memory, where no controller acts: a copy that is yet to be made counts as
  /// healthy, and nothing is waited for.
  bool dry_run = false;
};

/// What has become of one template's copy.
struct DrainMove {
  enum class State {
    moved,
    moving,
    stays,
    follows,   ///< It stays only because something that needs it does.
    finished,  ///< A finished Job or its dependency. It stays, and the drain succeeds.
  };

  State state = State::moving;
  std::string object;           ///< "Deployment shop/web".
  std::vector<std::string> to;  ///< Where else it is placed.
  std::string reason;           ///< Why it stays, or what it waits for.
  Hint next;
};

/// By binding, or by Work where there is no binding.
using DrainLedger = std::map<std::string, DrainMove>;

/// Checks the member and the permissions, and writes nothing.
[[nodiscard]] Stage check_drain_stage(const DrainRequest& request);

/// Cordons the member, and moves what can be moved. The job succeeds once nothing is moving; what
/// stays is in the ledger, which it keeps up to date and which must outlive it.
[[nodiscard]] Job drain_job(const DrainRequest& request, DrainLedger& ledger);

}  // namespace core
