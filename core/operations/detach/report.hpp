#pragma once

#include <vector>

#include "core/operations/detach/state.hpp"

// Reports the objects that a detach leaves on the member. An object is reported as kept only after
// it has been read back from the member or, if the member is unreachable, judged from its Work.
namespace core {

/// An annotation on a Work that was set to preserve its objects only after it had started
/// terminating. Those objects may have been deleted already.
inline constexpr const char* k_preserved_late_annotation = "musterctl.karmada.io/preserved-late";

/// Runs after the Works are deleted. It adds a note for each object that stays on the member, and
/// sets or clears the unchecked label on it (see unchecked.hpp). It fails for each object that
/// `--keep-workloads` should have kept, but that is gone.
[[nodiscard]] Plan report_kept_on_member(View& view, const DetachState& state);

/// The same report for a member that this command cannot reach, made from the held Works.
[[nodiscard]] Plan report_kept_from_works(View& view, const DetachState& state);

/// Adds a note for each object that the Work may leave on an unreachable member. The note has a
/// `kubectl delete` command only if the object's verdict allows its deletion.
void note_left_on_member(Plan& plan, const DetachState& state, const removal::JudgedWork& judged);

/// Adds a note for each of the credentials and agent objects that may remain on an unreachable
/// member.
void note_credentials(Plan& plan, const DetachState& state);

/// Adds the `reset` command as the next step to each note about credentials or an agent that remain
/// on the member.
void offer_reset(std::vector<Note>& notes, const DetachState& state);

}  // namespace core
