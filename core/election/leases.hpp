#pragma once

#include <optional>
#include <string>

#include "core/engine/cache/view.hpp"
#include "core/engine/plan/plan.hpp"

namespace core {

/// When the Lease was last renewed. `renewTime` is by the holder's clock, which may be behind, so
/// the server's own record of the last change counts too.
[[nodiscard]] std::optional<Time> lease_renewal(const Object& lease);
/// When the Lease runs out unless it is renewed, by its server's clock. Nothing if nobody holds it.
[[nodiscard]] std::optional<Time> lease_expiry(const Object& lease);

/// Whether a Lease on the control plane is known to have no live holder. While it has one, the plan
/// is made to look again when the Lease would run out.
[[nodiscard]] bool is_vacant(View& view, Plan& plan, const std::string& ns,
                             const std::string& name);

/// The Leases of this name in every namespace. For a user who may not list them, it is the one in
/// `usual_ns`, and unknown if there is none. Never absent.
[[nodiscard]] Observed<Objects> find_leases(View& view, const std::string& name,
                                            const std::string& usual_ns, Keep keep);

/// Of the Leases that have this name, the one that runs out last, or null.
[[nodiscard]] const Object* latest_lease(const Objects& leases, const std::string& name);

/// When karmada-controller-manager last wrote to the object, by the server's clock.
[[nodiscard]] std::optional<Time> last_manager_write(const Object& object);
/// Whether the write was made while karmada-controller-manager held one of these Leases, or the
/// core has since found that it no longer runs. If not, it may be running without leader election.
[[nodiscard]] bool is_accounted_for(Time write, const Objects& leases);
/// On the core's Leases: the time of the last write that it has accounted for.
inline constexpr const char* k_accounted_annotation = "musterctl.karmada.io/last-manager-write";

/// Whether no controller-manager is known to run, so that a command does its share for the Cluster.
/// The plan is made to look again when that could change.
[[nodiscard]] bool is_manager_out(View& view, Plan& plan, const std::string& cluster);
[[nodiscard]] bool is_scheduler_out(View& view, Plan& plan, const std::string& cluster);

}  // namespace core
