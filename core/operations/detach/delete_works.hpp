#pragma once

#include "core/operations/detach/state.hpp"

// The phases of a detach that delete the member's Works and their member objects.
//
// A Work is "held" while it has the detach finalizer, `k_detach_finalizer`. A held Work that is
// deleted stays terminating, so Karmada cannot recreate it, and a rerun can still read its
// manifests. A member object is "released" when it stays on the member and Karmada's labels and
// annotations are removed from it.
namespace core {

/// Suspends scheduling for the binding of each Job that has finished on the member, so that no
/// other cluster runs the Job again. This must come before the Works are deleted, since a binding
/// loses the Job's status along with the Work.
[[nodiscard]] Plan stop_finished_jobs(View& view, const DetachState& state);

/// Holds and deletes the Works that must be deleted before the Cluster is, and waits until their
/// member objects have been deleted or released. Unless the member is lost, that is every Work if:
/// - the member is a pull member, whose agent loses its permissions with the execution namespace;
/// - the member is not Ready, since Karmada would drop its Works without deleting their objects;
/// - this command cannot reach the member, but the control plane can; or
/// - the order of the deletions matters (see `DeletionOrder`).
///
/// Otherwise it is only the Works whose objects stay on the member. The verdict of any Work that is
/// new since the preflight is added to `state`.
[[nodiscard]] Plan delete_works_before_cluster(View& view, DetachState& state);

/// Holds the Works that will be deleted along with the Cluster, so that a rerun can still tell
/// which member objects they had.
[[nodiscard]] Plan hold_remaining_works(View& view, DetachState& state);
/// Removes the detach finalizer from each Work whose member objects have been deleted or released.
/// With `--force` it does not check the member.
[[nodiscard]] Plan release_held_works(View& view, const DetachState& state);

/// Runs once the Cluster is terminating. It deletes every remaining Work, and waits until their
/// member objects have been deleted or released.
[[nodiscard]] Plan delete_remaining_works(View& view, DetachState& state);

/// Checks the member itself for the objects of the Works in `state`, which may be gone by now.
/// It deletes the objects that should have been deleted, and removes Karmada's labels and
/// annotations from those that stay. It also deletes the impersonator's ClusterRole and
/// ClusterRoleBinding, unless another control plane uses them.
[[nodiscard]] Plan clean_up_member_objects(View& view, const DetachState& state);

}  // namespace core
