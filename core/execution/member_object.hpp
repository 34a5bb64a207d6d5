#pragma once

#include <optional>

#include "core/runtime/view.hpp"

namespace core {

/// Where a manifest belongs on a member, and what is there.
struct MemberObject {
  ObjectRef ref;
  std::optional<Object> live;
};

/// Absent only if the member does not serve the manifest's kind in that version. A gap in its
/// discovery is not proof of that, so the member is asked for the object as well.
[[nodiscard]] Observed<MemberObject> find_on_member(View& view, const Site& member,
                                                    const Object& manifest, Keep keep);

/// For a kind that neither the member's discovery nor the control plane's lists, both of which can
/// have gaps: asks the member at the path that the kind would usually have.
[[nodiscard]] Observed<MemberObject> find_unlisted(View& view, const Site& member,
                                                   const Object& manifest, Keep keep);

}  // namespace core
