#pragma once

#include "core/engine/driver/driver.hpp"
#include "core/operations/promote/promotion.hpp"

// The logic of `promote`. Karmada's counterpart is pkg/karmadactl/promote.
//
// The job writes only to the control plane. A template that no policy selects has no effect on a
// member, so the templates come first, and their policy follows once each is known to be right. A
// policy that has to win over another comes before its templates, because a claim is permanent.
namespace core {

/// Fills in `promotion`, which must outlive the job.
[[nodiscard]] Job promote_job(const PromoteRequest& request, Promotion& promotion);

/// The templates and policies that have the job's effect when they are applied in this order.
[[nodiscard]] std::vector<Json> promotion_manifests(const Promotion& promotion);

}  // namespace core
