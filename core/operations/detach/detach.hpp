#pragma once

#include "core/engine/driver/driver.hpp"
#include "core/operations/detach/state.hpp"

// Detaching a member: the counterpart of `karmadactl unjoin` and `karmadactl unregister`. This file
// orders the phases that follow the preflight, and the other files of this folder implement them.
namespace core {

/// The job that carries out the detach that `detach_preflight` has prepared. Its deadline is `time`
/// after it starts.
///
/// The order of the phases makes a rerun safe. Workloads are deleted first, while the credentials
/// to delete them with still work. The credentials are deleted next, during the five seconds that
/// the execution namespace takes to terminate. So they are gone before the Cluster, which records
/// where they are.
[[nodiscard]] Job detach_job(const DetachState& state, Duration time);

/// Only the phases of `detach_job` that release the workloads, before the Cluster is deleted. When
/// one command detaches several members with `--keep-workloads`, all must finish this job before
/// any Cluster is deleted. Otherwise that member's replicas would be rescheduled onto the others.
[[nodiscard]] Job keep_workloads_job(const DetachState& state, Duration time);

}  // namespace core
