#include "core/membership/agent_image.hpp"

#include <array>

#include "core/api/kinds.hpp"
#include "core/membership/agent_objects.hpp"

namespace core {
namespace {

/// How to recognise a minor release by its ResourceBinding CRD.
struct KarmadaRelease {
  const char* generator;  ///< The version of controller-gen that wrote the CRD.
  const char* field;      ///< A path in the schema that the next row's release lacks, or empty.
  const char* tag;
};

constexpr std::array<KarmadaRelease, 7> k_karmada_releases{
    {{"v0.20.0", "placement.properties.clusterAffinities.items.properties.overflowAffinities",
      "v1.18.2"},
     {"v0.20.0", "", "v1.17.5"},
     {"v0.19.0", "", "v1.16.8"},
     {"v0.18.0", "", "v1.15.9"},
     {"v0.17.3", "", "v1.14.10"},
     {"v0.16.5", "schedulePriority", "v1.13.10"},
     {"v0.16.5", "", "v1.12.10"}}};

}  // namespace

Required<std::string> default_agent_image(View& view) {
  const auto crd = view.get(k_control_plane, {kinds::k_crd, "", "resourcebindings.work.karmada.io"},
                            ReadMode::once);
  if (crd.is_unknown() && !kubeio::is_denied(crd.unknown().error)) {
    return crd.unknown();
  }
  const std::string newest = k_default_agent_image;
  const Object known = crd.is_present() ? *crd : Object();
  for (const auto& [generator, field, tag] : k_karmada_releases) {
    for (const Json* version : items_at(known.json(), "spec.versions")) {
      if (known.annotation("controller-gen.kubebuilder.io/version") == generator &&
          kubeio::has(at(*version, "schema.openAPIV3Schema.properties.spec.properties"), field)) {
        return newest.substr(0, newest.rfind(':') + 1) + tag;
      }
    }
  }
  return newest;
}

}  // namespace core
