#pragma once

#include <optional>

#include "core/api/work.hpp"
#include "core/engine/plan/plan.hpp"
#include "core/helper/member_object.hpp"

// A member's admission may remove `karmada.io/managed`, by which an object is known to be a Work's.
// An operator removes the same label to release an object, so only the member's reply to a write of
// ours counts as evidence. The Work then records the object's UID.
namespace core {

/// The next step that brings the Work's record of the object up to date, if any. `found.live` must
/// be set.
[[nodiscard]] std::optional<Step> record_unlabelled(View& view, const Site& member,
                                                    const Work& work, const MemberObject& found);

}  // namespace core
