#pragma once

#include <optional>
#include <string>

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

/// `request` is that of an AdmissionReview. Returns nothing if the request removes no copy that
/// should be held, or if the cache cannot tell yet.
[[nodiscard]] std::optional<AdmittedHold> hold_on_admission(View& view, const Json& request);

/// The AdmissionReview that answers `request`. It never refuses the write, because that would stop
/// the failover.
[[nodiscard]] Json admission_response(const Json& request, const std::optional<AdmittedHold>& hold);

}  // namespace core
