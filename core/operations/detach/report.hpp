#pragma once

#include <vector>

#include "core/operations/detach/state.hpp"

// What a detach says has stayed on the member. It says so only after it has looked.
namespace core {

/// On a Work that was told to preserve its objects only after its deletion had begun.
inline constexpr const char* k_preserved_late_annotation = "musterctl.karmada.io/preserved-late";

/// Once the Works have gone: names what is still on the member, and labels what stays on record.
/// Its failures are the objects that `--keep-workloads` was to keep, and that have gone.
[[nodiscard]] Plan report_kept_on_member(View& view, const Departure& departure);

/// The same without a way into the member, from the held Works.
[[nodiscard]] Plan report_kept_from_works(View& view, const Departure& departure);

/// A note for each object that this Work may leave on a member that is out of reach. Only an object
/// that the rule lets go gets a command that deletes it.
void note_stranded(Plan& plan, const Departure& departure, const removal::JudgedWork& judged);

/// A note for each of the attachment's own objects, on a member that is out of reach.
void note_credentials(Plan& plan, const Departure& departure);

/// Adds the `reset` line to the notes of a detach that may have left credentials on the member.
void offer_reset(std::vector<Note>& notes, const Departure& departure);

}  // namespace core
