#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/controllers/placement/binding_targets.hpp"
#include "core/engine/cache/view.hpp"

// The decision of guard's mutating admission webhook. The webhook adds a hold to the same write in
// which Karmada evicts a copy, or takes a dependency off the cluster of an evicted parent, so that
// there is no race to win. The hold is the one that guard's controller would write a moment later,
// and still does whenever the webhook is not called.
namespace core {

struct AdmittedHold {
  Json patch;           ///< A JSON patch for the binding that is being admitted.
  std::string message;  ///< For the log.
};

class HoldAdmission {
 public:
  /// `request` is that of an AdmissionReview. Returns nothing if the request removes no copy that
  /// should be held, or if the cache cannot tell yet.
  [[nodiscard]] std::optional<AdmittedHold> review(View& view, const Json& request);

 private:
  /// An eviction that has been held here. Karmada may update the parent's dependencies before the
  /// cache shows that eviction, or the taint that caused it.
  struct HeldEviction {
    ObjectRef binding;
    std::int64_t generation = 0;  ///< Of the binding before the eviction.
    std::string cluster;
    Time admitted;
  };

  [[nodiscard]] bool has_unseen_eviction(View& view, const Binding& dependency,
                                         const std::string& cluster) const;
  /// Edits `next` so that it holds a dependency on the clusters that this write takes out of its
  /// `spec.requiredBy` because a parent is evicted, and returns their names.
  std::vector<std::string> hold_dependency(View& view, const Binding& stored,
                                           const Binding& binding, BindingTargets& next) const;

  std::vector<HeldEviction> m_recent;
};

/// The AdmissionReview that answers `request`. It never refuses the write, because that would stop
/// the failover.
[[nodiscard]] Json admission_response(const Json& request, const std::optional<AdmittedHold>& hold);

}  // namespace core
