#pragma once

#include <optional>

#include "core/engine/cache/view.hpp"

// Finds the member object that corresponds to a Work's manifest.
namespace core {

/// The type, namespace and name that a manifest has on a member, and the member object if it
/// exists.
struct MemberObject {
  ObjectRef ref;
  std::optional<Object> live;
};

/// Whether the member object is known to exist, and is not terminating.
[[nodiscard]] inline bool is_active(const Observed<MemberObject>& found) {
  return found.is_present() && found->live && !found->live->is_terminating();
}

/// Reads the manifest's object from the member. The result is absent only if the member does not
/// serve the kind in the manifest's API version. Discovery can be incomplete, so the object is
/// requested even if discovery does not list the kind.
[[nodiscard]] Observed<MemberObject> find_on_member(View& view, const Endpoint& member,
                                                    const Object& manifest, ReadMode read_mode);

/// Like `find_on_member`, in any API version that the member serves. The result is absent only if
/// the member cannot store any object of the kind. Use this function before removing a Work's
/// finalizer.
[[nodiscard]] Observed<MemberObject> find_in_any_version(View& view, const Endpoint& member,
                                                         const Object& manifest,
                                                         ReadMode read_mode);

}  // namespace core
