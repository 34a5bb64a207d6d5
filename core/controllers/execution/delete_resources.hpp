#pragma once

#include "core/api/cluster.hpp"
#include "core/api/settings.hpp"
#include "core/api/work.hpp"
#include "core/engine/cache/view.hpp"
#include "core/engine/plan/plan.hpp"

// Deletes a Work's objects from its member, or leaves them there unmanaged under
// `preserveResourcesOnDeletion`. This is the deletion half of Karmada's execution controller.
namespace core {

/// Marks a Work that is evicted with `purgeMode: Directly`. The Work keeps its finalizer until its
/// member objects are gone, and not merely terminating, because the replacement starts as soon as
/// the Work is gone.
inline constexpr const char* k_await_gone_annotation = "musterctl.karmada.io/await-gone";

/// Deletes the member objects that belong to the Work. If the Work preserves its resources, only
/// removes Karmada's labels and annotations from them. The plan is settled once nothing is left to
/// do, and an object that is already terminating counts as done. The Work itself is not written.
[[nodiscard]] Plan delete_resources(View& view, const Endpoint& member, const Work& work,
                                    ReadMode read_mode);

/// Removes Karmada's labels and annotations from the member objects of a Work that preserves its
/// resources. Unlike `delete_resources`, this also cleans an object that has already lost the label
/// `karmada.io/managed`.
[[nodiscard]] Plan remove_karmada_metadata(View& view, const Endpoint& member, const Work& work,
                                           ReadMode read_mode);

/// Deletes the member objects of a terminating Work, and then removes the Work's finalizer. A
/// rejected deletion is reported in an Event. If the Cluster was deleted directly, and not through
/// `unjoin` or `unregister`, the objects that hold data stay.
[[nodiscard]] Plan reconcile_terminating_work(View& view, const Endpoint& member, const Work& work,
                                              const Cluster& cluster, const Guards& guards);

/// Removes the Work's finalizer without deleting its member objects. The warning Event is on
/// `involved_object`, an object of `type`.
[[nodiscard]] Plan force_remove_finalizer(View& view, const Object& work, const ResourceType& type,
                                          const Object& involved_object, const std::string& reason);

}  // namespace core
