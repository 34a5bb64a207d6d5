#pragma once

#include <optional>
#include <string>

#include "core/engine/cache/view.hpp"
#include "core/engine/plan/plan.hpp"

// Reads Leases to find out whether a controller-manager, a scheduler or an agent is running.
namespace core {

/// When the Lease was last renewed. `renewTime` comes from the holder's clock, which may be behind,
/// so the API server's timestamp in `managedFields` is used if it is later.
[[nodiscard]] std::optional<Time> lease_renewal(const Object& lease);
/// When the Lease expires unless it is renewed, by the API server's clock. Returns nothing if the
/// Lease has no holder.
[[nodiscard]] std::optional<Time> lease_expiry(const Object& lease);
/// Whether the Lease has a holder, and has not expired by that time.
[[nodiscard]] bool is_held_at(const Object& lease, Time now);

/// Whether a Lease on the control plane is known to be missing, released or expired. While the
/// Lease is held, `plan` is requeued for the time at which the Lease would expire.
[[nodiscard]] bool has_no_leader(View& view, Plan& plan, const std::string& ns,
                                 const std::string& name);

/// Lists the Leases with this name in all namespaces. If the user may not list Leases, only the
/// Lease in `usual_ns` is read, and the result is unknown if that Lease does not exist. The result
/// is never absent.
[[nodiscard]] Observed<Objects> find_leases(View& view, const std::string& name,
                                            const std::string& usual_ns, ReadMode read_mode);

/// The Lease with this name that expires last, or null.
[[nodiscard]] const Object* latest_lease(const Objects& leases, const std::string& name);
/// Reads a component's Leases, and returns the one that expires last. The result is absent if
/// there is none, and also if the user may not read them.
[[nodiscard]] Observed<Object> find_latest_lease(View& view, const std::string& name,
                                                 ReadMode read_mode = ReadMode::once);
/// Whether musterctl's controllers lead: one process holds the Leases of both the
/// controller-manager and the scheduler. `plan` is requeued for when one of those Leases would
/// expire.
[[nodiscard]] Required<bool> is_musterctl_leading(View& view, Plan& plan);

/// When karmada-controller-manager last wrote to the object, according to `managedFields`.
[[nodiscard]] std::optional<Time> last_manager_write(const Object& object);
/// Whether a write by karmada-controller-manager at this time is explained: the controller-manager
/// held one of these Leases then, or musterctl has since found that it is no longer running.
/// Otherwise it may be running without leader election.
[[nodiscard]] bool is_write_explained(Time write, const Objects& leases);
/// An annotation on the Leases that musterctl's controllers hold. Its value is the time of the
/// latest write by karmada-controller-manager that musterctl has found to be explained.
inline constexpr const char* k_last_manager_write_annotation =
    "musterctl.karmada.io/last-manager-write";

/// Whether it is known that no controller-manager is running, in which case a command does the
/// controller-manager's work for the Cluster. `plan` is requeued for when the result could change.
[[nodiscard]] bool is_manager_down(View& view, Plan& plan, const std::string& cluster);
/// Like `is_manager_down`, for the scheduler.
[[nodiscard]] bool is_scheduler_down(View& view, Plan& plan, const std::string& cluster);

}  // namespace core
