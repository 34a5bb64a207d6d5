#pragma once

#include "core/api/work.hpp"
#include "core/engine/cache/view.hpp"
#include "core/engine/plan/plan.hpp"

namespace core {

/// On a Work that is evicted `Directly`: its objects must be gone, not just terminating, before the
/// Work may go and let the new copy start.
inline constexpr const char* k_await_gone_annotation = "musterctl.karmada.io/await-gone";

/// Takes a Work's objects off the member: deletes those that are the Work's, or only strips
/// Karmada's marks from them if it preserves them. The plan is settled once nothing is left to do;
/// an object that is already terminating counts as done. The Work itself is not touched.
[[nodiscard]] Plan withdraw(View& view, const Site& member, const Work& work, Keep keep);

/// Strips every mark of Karmada's from the objects of a Work that preserves them, also those that
/// are left on an object which is no longer managed.
[[nodiscard]] Plan unmark(View& view, const Site& member, const Work& work, Keep keep);

/// For a Work that is being deleted: withdraws its objects, and then removes the finalizer that
/// guards them.
[[nodiscard]] Plan finish_work(View& view, const Site& member, const Work& work, Keep keep);

}  // namespace core
