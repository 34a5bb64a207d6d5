#pragma once

#include <optional>

#include "core/api/work.hpp"
#include "core/engine/cache/view.hpp"

// Tracks member objects from which the member's admission removes `karmada.io/managed`, the label
// that shows that an object belongs to a Work. The UID of such an object is stored in an annotation
// on the Work.
//
// A user removes the same label to take an object out of Karmada's control. A missing label is
// therefore blamed on admission only if it is missing from the response to musterctl's own write.
namespace core {

/// The next step, if any, that brings the Work's annotation up to date for the member object
/// `live`.
[[nodiscard]] std::optional<Step> record_unlabelled(View& view, const Endpoint& member,
                                                    const Work& work, const ObjectRef& ref,
                                                    const Object& live);

}  // namespace core
