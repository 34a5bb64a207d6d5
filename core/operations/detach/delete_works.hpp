#pragma once

#include "core/operations/detach/state.hpp"

// The decisions of a detach about the member's Works. From `overdue` on, which only `--force` sets,
// they wait for nobody.
namespace core {

/// Keeps each Job that has finished on the member from being scheduled again. It comes first, since
/// a binding forgets that outcome with the Work.
[[nodiscard]] Plan stop_finished_jobs(View& view, const Departure& departure);

/// Deletes the Works that have to go while the Cluster still stands: those of a pull member, whose
/// agent loses its rights with the execution namespace; those of a member that is not Ready, which
/// Karmada would drop without removing anything; those of a member that we cannot look at; all of
/// them if their order matters; and those whose objects stay. A finalizer of our own keeps them
/// from being made again. It waits until their objects have been dealt with, and adds the verdict
/// of any Work that is new to `departure`.
[[nodiscard]] Plan withdraw_held(View& view, Departure& departure, Time overdue);

/// Gives our finalizer to the Works that go with the Cluster, so that a rerun knows their objects.
[[nodiscard]] Plan hold_records(View& view, Departure& departure);
/// Takes that finalizer off each Work whose objects are off the member.
[[nodiscard]] Plan release_records(View& view, const Departure& departure);

/// Once the Cluster is being deleted: deletes every Work, and waits until the member has been dealt
/// with.
[[nodiscard]] Plan clear_works(View& view, Departure& departure, Time overdue);

/// Looks on the member itself for the objects of the Works as they were, and removes what is still
/// there.
[[nodiscard]] Plan sweep_member(View& view, const Departure& departure);

}  // namespace core
