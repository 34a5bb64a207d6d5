#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/engine/cache/view.hpp"
#include "core/engine/plan/plan.hpp"
#include "core/scheduler/scheduler.hpp"

// Finds the objects on one member that are about to be deleted, tells which of them are still
// wanted, and plans the writes that save those. `rescue` and `doctor` both use it. The member does
// not have to be reachable.
namespace core {

/// Whether a member object should stay. The order matters: if an object gets several verdicts, as a
/// dependency of several parents can, the earliest in this list wins.
enum class RescueVerdict {
  wanted,     ///< The object should stay, and `RescueCase::plan` saves it.
  blocked,    ///< The object should stay, but a NoExecute taint would evict it again at once.
  unknown,    ///< It cannot be determined whether the object should stay.
  held,       ///< The eviction task suppresses the deletion, so the object is in no danger.
  replacing,  ///< A replacement has started, but is not healthy. The plan keeps the old copy.
  replaced,   ///< A healthy replacement runs elsewhere.
  unwanted,   ///< The template is deleted, or its policy does not select the member.
};

/// What `rescue` decides for one member object.
struct RescueDecision {
  RescueVerdict verdict = RescueVerdict::unwanted;
  std::string reason;  ///< Why the object has this verdict.
  /// The writes that are possible now. A rescue takes several rounds of writes, so call
  /// `rescue_cases` again until the case is gone. The plan's notes say what may undo the rescue
  /// later.
  Plan plan;
  /// `rescue` keeps the copy with an eviction task instead of putting the member back in the
  /// binding's targets. The binding goes on placing the object on other clusters.
  bool is_held = false;
  /// `plan` takes another cluster out of the binding's targets.
  bool gives_up_replacement = false;
  bool is_deleted = false;  ///< The template or the binding has been deleted.
  /// If the object cannot return: the members that it left in the same write, and whose drains have
  /// not been cancelled. Its policy may need them too.
  std::vector<std::string> still_drained;
};

/// One member object whose Work is terminating, or whose binding is evicting it from the member.
struct RescueCase : RescueDecision {
  std::string object;  ///< "Deployment shop/web".
  std::optional<ObjectRef> binding;
  std::optional<Object> work;  ///< Empty if the Work is gone, and the member object with it.
  std::string danger;          ///< "its Work is marked for deletion", "an eviction is pending".
  /// The eviction task suppresses the deletion. The verdict may still be `wanted`, because an
  /// evicted copy gets no more updates until it is put back.
  bool is_suppressed = false;
};

struct RescueOptions {
  /// Gives up a replacement that is not healthy even while the member is not Ready. Once the member
  /// is Ready, such a replacement is given up without this option.
  bool take_back = false;
  bool only_drain = false;  ///< Considers only the objects that a drain of the member has evicted.
  /// The members whose drains one command cancels, if there are several.
  std::vector<std::string> cancelled_together;
};

/// Returns the member's cases, sorted by the names of their Works. If a read fails that concerns
/// only one object, that case gets the verdict `unknown`. A member that is being detached has no
/// cases.
[[nodiscard]] Required<std::vector<RescueCase>> rescue_cases(View& view, const Fleet& fleet,
                                                             const Cluster& member,
                                                             const RescueOptions& options = {});

/// Returns the commands that remove the member's NoExecute taints, after excluding the member from
/// each ClusterTaintPolicy that would add them again.
[[nodiscard]] Hint untainting_commands(View& view, const Cluster& member, const char* separator);

}  // namespace core
