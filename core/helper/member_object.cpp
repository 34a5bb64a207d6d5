#include "core/helper/member_object.hpp"

#include "core/helper/served_type.hpp"

namespace core {
namespace {

Observed<MemberObject> read_as(View& view, const Endpoint& member, const ResourceType& type,
                               const Object& manifest, ReadMode read_mode) {
  const ObjectRef ref{type, type.namespaced ? manifest.ns() : "", manifest.name()};
  const auto live = view.get(member, ref, read_mode);
  if (live.is_unknown()) {
    return live.unknown();
  }
  return MemberObject{ref, live.is_present() ? std::optional(*live) : std::nullopt};
}

/// Reads an object whose kind is in neither the member's nor the control plane's discovery.
Observed<MemberObject> read_by_guess(View& view, const Endpoint& member, const Object& manifest,
                                     ReadMode read_mode) {
  const std::string& api_version = manifest.text("apiVersion");
  const std::string& kind = manifest.text("kind");
  if (api_version.empty() || kind.empty()) {
    return Absent();
  }
  auto found = read_as(view, member, guess_type(api_version, kind, !manifest.ns().empty()),
                       manifest, read_mode);
  if (found.is_unknown()) {
    return is_unserved(found.unknown()) ? Absent() : found;
  }
  const auto& live = found->live;
  return live && live->text("kind") == kind ? found : Absent();
}

}  // namespace

Observed<MemberObject> find_on_member(View& view, const Endpoint& member, const Object& manifest,
                                      ReadMode read_mode) {
  const std::string& api_version = manifest.text("apiVersion");
  const std::string& kind = manifest.text("kind");
  const auto listed = view.type_of(member, api_version, kind);
  const auto type = listed.is_present() || listed.is_pending()
                        ? listed
                        : view.type_of(k_control_plane, api_version, kind);
  if (!type.is_present()) {
    const Unknown* unknown = first_unknown(listed, type);
    return unknown != nullptr ? *unknown : read_by_guess(view, member, manifest, read_mode);
  }
  auto found = read_as(view, member, *type, manifest, read_mode);
  if (found.is_unknown() && is_unserved(found.unknown())) {
    if (listed.is_absent()) {
      return Absent();
    }
    rediscover(view, member);
  }
  return found;
}

Observed<MemberObject> find_in_any_version(View& view, const Endpoint& member,
                                           const Object& manifest, ReadMode read_mode) {
  if (auto found = find_on_member(view, member, manifest, read_mode); !found.is_absent()) {
    return found;
  }
  const auto type = type_in_any_version(view, member, manifest.text("apiVersion"),
                                        manifest.text("kind"), read_mode);
  if (!type.is_present()) {
    return type.is_unknown() ? Observed<MemberObject>(type.unknown()) : Absent();
  }
  return read_as(view, member, *type, manifest, read_mode);
}

}  // namespace core
