#pragma once

#include <optional>

#include "core/engine/cache/view.hpp"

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

/// As `find_on_member`, in whichever version the member serves. Absent only if the member stores no
/// object of the kind, so this is the one to ask before a Work is let go.
[[nodiscard]] Observed<MemberObject> find_in_any_version(View& view, const Site& member,
                                                         const Object& manifest, Keep keep);

}  // namespace core
