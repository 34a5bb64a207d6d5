#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/engine/cache/view.hpp"
#include "core/engine/plan/plan.hpp"
#include "core/scheduler/scheduler.hpp"

// Which objects on one member are about to be deleted, which of them are still wanted, and the
// writes that save those. It reads the control plane alone.
namespace core {

/// Where an object has several claims to stay, the first of these counts.
enum class RescueVerdict {
  wanted,     ///< `plan` saves it.
  blocked,    ///< It is wanted, but a NoExecute taint would evict it again at once.
  unknown,    ///< Whether it is wanted cannot be told.
  held,       ///< Its eviction suppresses the deletion, so it is in no danger.
  replacing,  ///< A replacement has started, and is not healthy. `plan` keeps the old copy.
  replaced,   ///< A healthy replacement runs elsewhere.
  unwanted,   ///< Its template is gone, or its policy does not select the member.
};

/// One object on the member, whose Work is terminating or whose binding is evicting from there.
struct RescueCase {
  std::string object;  ///< "Deployment shop/web".
  std::optional<ObjectRef> binding;
  std::optional<Object> work;  ///< Nothing if it has gone, and the member's object with it.
  RescueVerdict verdict = RescueVerdict::unknown;
  std::string danger;  ///< "its Work is marked for deletion", "an eviction is pending".
  std::string reason;  ///< For the verdict.
  /// Its eviction suppresses the deletion. It may be wanted all the same, since it is frozen.
  bool is_suppressed = false;
  /// It stays under an eviction task, and the binding goes on placing the object elsewhere.
  bool is_held = false;
  bool gives_up_replacement = false;  ///< `plan` takes the object from another cluster.
  /// The writes that are possible now. It takes several rounds, so decide again
  /// until the case has gone. Its notes say what may undo the rescue later.
  Plan plan;
};

struct RescueOptions {
  /// Whether a replacement that is not healthy is given up while the member is still away. Once
  /// the member is Ready it always is.
  bool take_back = false;
  bool only_drain = false;  ///< Looks only at what a drain of the member has evicted.
};

/// In the order of their Works' names. Never absent. A read that fails for one object alone makes
/// that case unknown. A member that is being detached has none.
[[nodiscard]] Observed<std::vector<RescueCase>> rescue_cases(View& view, const Fleet& fleet,
                                                             const Cluster& member,
                                                             const RescueOptions& options = {});

/// The commands that lift the member's NoExecute taints for good.
[[nodiscard]] Hint untainting_commands(View& view, const Cluster& member, const char* separator);

}  // namespace core
