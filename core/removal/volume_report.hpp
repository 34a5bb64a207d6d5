#pragma once

#include <optional>

#include "core/api/cluster.hpp"
#include "core/api/condition.hpp"
#include "core/engine/cache/view.hpp"
#include "core/removal/volumes.hpp"

// The Work condition in which musterctl's agent reports a copy's volumes, for a control plane that
// cannot access the member.
namespace core::removal {

/// The type of a Work condition that says whether the Work's objects own a volume. If it is True,
/// its message lists those volumes. If it is False, its message lists the claims that the objects'
/// StatefulSets retain.
inline constexpr const char* k_owns_volumes_condition = "OwnsVolumes";

/// Builds that condition. Returns nothing if the manifest's kind already implies the same answer,
/// so that most Works need no such condition.
[[nodiscard]] std::optional<Condition> volumes_condition(const Object& manifest,
                                                         const Volumes& volumes,
                                                         const Volumes& retained, Time now);
/// The volumes in the Work's condition. The result is absent if the Work has no such condition, and
/// unknown if the agent could not list the claims, which does not mean that there are none.
[[nodiscard]] Observed<Volumes> reported_volumes(const Object& work);
/// Says why a report of "no claims" cannot be trusted yet, or returns nothing if it can. An
/// operator may have created a claim that the agent has not reported. So the report counts only
/// while the agent is renewing its Lease on time, and has done so for 10 s since the report.
[[nodiscard]] std::optional<Unknown> why_report_is_unconfirmed(View& view, const Cluster& member,
                                                               const Object& work);
[[nodiscard]] Volumes reported_retained_claims(const Object& work);

}  // namespace core::removal
