#pragma once

#include <string>

#include "core/api/binding.hpp"
#include "core/api/cluster.hpp"
#include "core/removal/verdict.hpp"

// Verdicts for removals that were explicitly requested: a user has deleted a template, a Work or a
// Cluster, or has changed a placement, or an eviction has been allowed to end. These functions read
// nothing from the member.
namespace core::removal {

/// On the binding of a divided Job: a comma-separated list of the clusters that the binding no
/// longer names but that must finish their part, because no other cluster takes over their
/// completions.
inline constexpr const char* k_finishing_parts_annotation = "musterctl.karmada.io/finishing-on";

/// Whether the binding's Work for the cluster may be deleted.
[[nodiscard]] Verdict judge_bound_work(const Binding& binding, const std::string& cluster);

/// Whether a Work whose binding is gone may be deleted. `claimant` is the object that could still
/// want the Work: its template, or a newer binding of that template. The Work may be deleted only
/// if that object is known to be absent.
[[nodiscard]] Verdict judge_unbound_work(const Observed<Object>& claimant);

/// Whether a Work's objects may be deleted from the member, which needs the Work to be terminating.
[[nodiscard]] Verdict judge_objects_of(const Object& work);

/// Allows deleting a Work that has no execution finalizer, because that deletes nothing on the
/// member.
[[nodiscard]] Verdict judge_work_without_finalizer(const Object& work);

/// Whether a Cluster's Works may be deleted, which needs the Cluster to be terminating.
[[nodiscard]] Verdict judge_works_of(const Cluster& cluster);

/// Allows removing the copy that an eviction task keeps, if a user has set
/// `suppressDeletion: false` on the task.
[[nodiscard]] Verdict judge_confirmed_eviction(const EvictionTask& task);

}  // namespace core::removal
