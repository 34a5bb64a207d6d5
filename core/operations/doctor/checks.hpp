#pragma once

#include "core/operations/doctor/snapshot.hpp"

// What `doctor` can tell from the control plane alone. Each adds its findings, in time that grows
// with the census and no faster.
namespace core {

/// Readiness, API lists, IDs, execution namespaces, and the Leases of agents and controllers.
void check_clusters(const Census& census, const DoctorOptions& options, Findings& findings);
/// Workloads that are not placed.
void check_scheduling(const Census& census, const DoctorOptions& options, Findings& findings);
/// Works that have no Cluster, or that cannot be applied.
void check_works(const Census& census, const DoctorOptions& options, Findings& findings);
/// What is being deleted, and what holds it. It leaves out the objects of earlier findings.
void check_removals(const Census& census, const DoctorOptions& options, Findings& findings);
/// The stored tokens and CAs as they read, and bootstrap tokens.
void check_stored_credentials(const Census& census, const DoctorOptions& options,
                              Findings& findings);
/// What attachments that no longer exist have left.
void check_leftovers(const Census& census, const DoctorOptions& options, Findings& findings);

/// Evictions, and the deletions that they have set up. The findings count only if the view then
/// has nothing unanswered.
void check_evictions(View& view, const Census& census, const DoctorOptions& options,
                     Findings& findings);

/// By cluster.
[[nodiscard]] std::map<std::string, std::vector<OrphanWork>> find_orphan_works(
    const Census& census);
/// Their findings, as far as the control plane alone tells what may be deleted. A visit to the
/// member replaces them. They count only if the view then has nothing unanswered.
void check_orphan_works(View& view, const Census& census, Findings& findings);

/// If a pull member's Leases have run out. The mend restarts this Deployment.
[[nodiscard]] std::optional<Finding> dead_agent_finding(const Census& census,
                                                        const Cluster& cluster,
                                                        const ObjectRef& deployment);

/// What keeps an object that is being deleted: "the finalizer example.com/keep".
[[nodiscard]] std::string holders_of(const Object& object);

}  // namespace core
