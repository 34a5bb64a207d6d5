#pragma once

#include "core/operations/doctor/expiry.hpp"
#include "core/operations/doctor/snapshot.hpp"

// The `doctor` checks that need only the control plane. Each check appends to `findings`, and takes
// time in proportion to the size of the snapshot. The findings of a check that takes a `View` are
// valid only if `View::has_pending_reads` is false afterwards.
namespace core {

/// Checks each Cluster's Ready condition, API enablements, ID and execution namespace, and the
/// Leases of the agents and of the control plane's controllers.
void check_clusters(const Snapshot& snapshot, const DoctorOptions& options, Findings& findings);
/// Reports bindings that are not scheduled, and says whether a cluster would fit them now.
void check_scheduling(const Snapshot& snapshot, const DoctorOptions& options, Findings& findings);
/// Reports the holds of `guard` that nothing will end, because no guard is running.
void check_guard_holds(const Snapshot& snapshot, const DoctorOptions& options, Findings& findings);
/// Reports Works that have no Cluster, that cannot be applied, or whose writes something on the
/// member keeps undoing.
void check_works(const Snapshot& snapshot, const DoctorOptions& options, Findings& findings);
/// Reports terminating Works, bindings, Clusters and execution namespaces, and what delays their
/// deletion. A Work is skipped if `findings` already has a critical finding for its member object,
/// unless the Work has a finalizer that is not Karmada's.
void check_removals(const Snapshot& snapshot, const DoctorOptions& options, Findings& findings);
/// Checks that the members' tokens and CAs on the control plane exist and are not about to expire,
/// without trying them on the member. Also reports bootstrap tokens that are still valid.
void check_stored_credentials(const Snapshot& snapshot, const DoctorOptions& options,
                              Findings& findings, Expiries& expiries);
/// Reports Secrets, RBAC objects, Leases and execution namespaces that former members have left on
/// the control plane.
void check_leftovers(const Snapshot& snapshot, const DoctorOptions& options, Findings& findings);

/// Reports evictions, and pending deletions of member objects that are still wanted. Also runs
/// `check_applications`.
void check_evictions(View& view, const Snapshot& snapshot, const DoctorOptions& options,
                     Findings& findings);
/// Reports each object whose member lacks another object of the same application, such as a
/// Deployment without its Service.
void check_applications(View& view, const Objects& all_works, const DoctorOptions& options,
                        Findings& findings);
/// Reports bindings whose template's API version is no longer served, whether or not the template
/// still exists, and bindings whose interpreter scripts have been removed.
void check_templates(View& view, const Snapshot& snapshot, const DoctorOptions& options,
                     Findings& findings);
/// Reports templates that a policy selects but that have no binding, and scheduled bindings that
/// lack a Work.
void check_propagation(View& view, const Snapshot& snapshot, const DoctorOptions& options,
                       Findings& findings);

/// Reports invitations that were never used, invited Clusters that lack their labels, and invited
/// agents whose renewed certificate is being replaced.
void check_invitations(View& view, const Snapshot& snapshot, const DoctorOptions& options,
                       Findings& findings);

/// Returns the orphan Works by the name of their cluster.
[[nodiscard]] std::map<std::string, std::vector<OrphanWork>> find_orphan_works(
    const Snapshot& snapshot);
/// Reports the orphan Works, with remedies that are chosen without reading the member. If the
/// member is inspected later, the findings of that inspection replace these.
void check_orphan_works(View& view, const Snapshot& snapshot, Findings& findings);

/// Reports a pull member whose agent's Leases have expired or are missing. The remedy restarts
/// `deployment`, or else the Deployment that the Leases suggest.
void check_agent_leases(const Snapshot& snapshot, const Cluster& cluster,
                        const std::optional<ObjectRef>& deployment, Findings& findings);

/// Returns the cluster whose agent an RBAC object is named after, or an empty string.
[[nodiscard]] std::string cluster_of_agent_rbac(const Object& rbac_object);
/// Whether the binding is terminating, unless the garbage collector has deleted it by mistake.
[[nodiscard]] bool is_being_removed(const Binding& binding);
/// Names an object's finalizers for a message: "the finalizer example.com/keep".
[[nodiscard]] std::string describe_finalizers(const Object& object);

}  // namespace core
