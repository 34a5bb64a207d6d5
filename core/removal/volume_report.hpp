#pragma once

#include <optional>

#include "core/api/cluster.hpp"
#include "core/api/condition.hpp"
#include "core/engine/cache/view.hpp"
#include "core/removal/volumes.hpp"

// What our agent reports of a copy's volumes, for a control plane with no way into the member.
namespace core::removal {

/// On a Work: whether the Work's objects own a volume. If they do, its message lists the volumes.
/// If not, its message lists the claims that their StatefulSets retain.
inline constexpr const char* k_owns_volumes_condition = "OwnsVolumes";

/// Nothing where the manifest's kind says as much, so that most Works need no such condition.
[[nodiscard]] std::optional<Condition> volumes_condition(const Object& manifest,
                                                         const Volumes& volumes,
                                                         const Volumes& retained, Time now);
[[nodiscard]] std::optional<Volumes> reported_volumes(const Object& work);
/// An operator may have made a claim that the agent has not reported. So a report of no claim
/// counts only while the agent's heartbeat is current, and has gone on for 10 s since the report.
[[nodiscard]] std::optional<Unknown> doubt_of_report(View& view, const Cluster& member,
                                                     const Object& work);
[[nodiscard]] Volumes reported_retained_claims(const Object& work);

}  // namespace core::removal
