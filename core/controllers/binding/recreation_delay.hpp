#pragma once

#include <optional>

#include "core/api/cluster.hpp"
#include "core/engine/cache/view.hpp"

// Delays the recreation of a pull member's Work that someone else has deleted.
// `karmadactl unregister` deletes the Works, waits until none is left, and only then deletes the
// Cluster, so it would never finish if the Works came back at once.
namespace core {

/// Returns the plan to follow instead of creating the Work, or `nullopt` if there is no reason to
/// wait. The delay ends 3 s after the cluster's last terminating Work is gone, or after a minute.
///
/// Call this in every reconcile that wants the Work, also while the Work is terminating. That is
/// how the deletion is noticed.
[[nodiscard]] std::optional<Plan> delay_recreation(View& view, const Cluster& cluster,
                                                   const ObjectRef& ref,
                                                   const Observed<Object>& work);

}  // namespace core
