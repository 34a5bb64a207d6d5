#pragma once

#include <string>

#include "core/api/binding.hpp"
#include "core/api/cluster.hpp"
#include "core/removal/verdict.hpp"

// Removals that have been asked for: a person has deleted a template, a Work or a Cluster, or has
// changed a placement, or an eviction has been allowed to end. Nothing on the member is looked at.
namespace core::removal {

/// On the binding of a divided Job, between commas: the clusters that it no longer names, whose
/// completions no other cluster takes over.
inline constexpr const char* k_finishing_parts_annotation = "musterctl.karmada.io/finishing-on";

/// For the binding's Work in a cluster.
[[nodiscard]] Verdict judge_bound_work(const Binding& binding, const std::string& cluster);

/// For a Work whose own binding is gone. `claimant` is what could still want the Work: its
/// template, or a later binding of that template. Only a proven absence lets the Work go.
[[nodiscard]] Verdict judge_unbound_work(const Observed<Object>& claimant);

/// For the objects of a Work.
[[nodiscard]] Verdict judge_objects_of(const Object& work);

/// For a Work whose deletion removes nothing from the member, as it has no execution finalizer.
[[nodiscard]] Verdict judge_released_work(const Object& work);

/// For the Works of a Cluster.
[[nodiscard]] Verdict judge_works_of(const Cluster& cluster);

/// For the copy that an eviction task holds, where a person has set `suppressDeletion: false`.
[[nodiscard]] Verdict judge_confirmed(const EvictionTask& task);

}  // namespace core::removal
