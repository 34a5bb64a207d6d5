#include "core/execution/member_object.hpp"

#include "kubeio/text.hpp"

namespace core {
namespace {

std::string usual_plural(const std::string& kind) {
  const std::string word = kubeio::lower_case(kind);
  if (word.ends_with('y') && !word.ends_with("ay") && !word.ends_with("ey")) {
    return word.substr(0, word.size() - 1) + "ies";
  }
  return word + (word.ends_with('s') ? "es" : "s");
}

}  // namespace

Observed<MemberObject> find_on_member(View& view, const Site& member, const Object& manifest,
                                      Keep keep) {
  const std::string& api_version = manifest.text("apiVersion");
  const std::string& kind = manifest.text("kind");
  const auto listed = view.type_of(member, api_version, kind);
  const auto type =
      listed.is_present() || listed.is_pending() ? listed : view.type_of(k_hub, api_version, kind);
  if (!type.is_present()) {
    const auto& doubt = listed.is_unknown() ? listed : type;
    return doubt.is_unknown() ? Observed<MemberObject>(doubt.unknown()) : Absent();
  }
  const ObjectRef ref{*type, type->namespaced ? manifest.ns() : "", manifest.name()};
  const auto live = view.get(member, ref, keep);
  if (!live.is_unknown()) {
    return MemberObject{ref, live.is_present() ? std::optional(*live) : std::nullopt};
  }
  if (live.unknown().error.reason == kubeio::k_no_such_api) {
    if (listed.is_absent()) {
      return Absent();
    }
    static_cast<void>(view.discovery(member, 3s));
  }
  return live.unknown();
}

Observed<MemberObject> find_unlisted(View& view, const Site& member, const Object& manifest,
                                     Keep keep) {
  const std::string& api_version = manifest.text("apiVersion");
  const std::string& kind = manifest.text("kind");
  if (api_version.empty() || kind.empty() || !view.type_of(k_hub, api_version, kind).is_absent()) {
    return Absent();
  }
  const ResourceType type{api_version, kind, usual_plural(kind), !manifest.ns().empty()};
  const ObjectRef ref{type, manifest.ns(), manifest.name()};
  const auto live = view.get(member, ref, keep);
  if (live.is_present()) {
    return MemberObject{ref, *live};
  }
  if (live.is_unknown() && live.unknown().error.reason != kubeio::k_no_such_api) {
    return live.unknown();
  }
  return Absent();
}

}  // namespace core
