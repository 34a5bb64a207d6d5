#include "core/removal/volume_report.hpp"

#include <algorithm>

#include "core/api/kinds.hpp"
#include "kubeio/text.hpp"

namespace core::removal {
namespace {

/// A condition's message is bounded.
constexpr std::size_t k_most_reported = 50;

/// A claim is NAMESPACE/NAME, and anything else KIND/NAME. No namespace has a capital letter.
std::string write_report(const Volumes& volumes) {
  std::vector<std::string> names;
  for (std::size_t i = 0; i < std::min(volumes.size(), k_most_reported); ++i) {
    const ObjectRef& volume = volumes[i];
    names.push_back((volume.ns.empty() ? volume.type.kind : volume.ns) + "/" + volume.name);
  }
  return kubeio::join(names, " ");
}

Volumes read_report(const std::string& message) {
  Volumes volumes;
  for (const std::string& name : kubeio::split(message, ' ')) {
    const auto slash = name.find('/');
    ObjectRef volume{k_claim_type, name.substr(0, slash), name.substr(slash + 1)};
    for (const ResourceType& type : {k_volume_type, kinds::k_namespace, kinds::k_crd}) {
      if (volume.ns == type.kind) {
        volume = {type, "", volume.name};
      }
    }
    volumes.push_back(std::move(volume));
  }
  return volumes;
}

}  // namespace

std::optional<Condition> volumes_condition(const Object& manifest, const Volumes& volumes,
                                           const Volumes& retained, Time now) {
  const auto usual = volumes_by_kind(manifest);
  const bool retains_unnamed = !retained.empty() && !is_built_in(manifest.text("apiVersion"));
  if (usual && !retains_unnamed &&
      std::all_of(volumes.begin(), volumes.end(), [&](const ObjectRef& volume) {
        return std::find(usual->begin(), usual->end(), volume) != usual->end();
      })) {
    return std::nullopt;
  }
  if (volumes.empty()) {
    return Condition{k_owns_volumes_condition, "False",
                     retained.empty() ? "NoClaims" : "RetainedClaims", write_report(retained), now};
  }
  return Condition{k_owns_volumes_condition, "True", "Claims", write_report(volumes), now};
}

std::optional<Volumes> reported_volumes(const Object& work) {
  const auto condition = find_condition(work, k_owns_volumes_condition);
  if (!condition || condition->status == "Unknown") {
    return std::nullopt;
  }
  return condition->status == "True" ? read_report(condition->message) : Volumes();
}

Volumes reported_retained_claims(const Object& work) {
  const auto condition = find_condition(work, k_owns_volumes_condition);
  return condition && condition->status == "False" ? read_report(condition->message) : Volumes();
}

}  // namespace core::removal
