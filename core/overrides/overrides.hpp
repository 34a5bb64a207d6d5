#pragma once

#include "core/api/cluster.hpp"
#include "core/engine/cache/view.hpp"

// Selects and applies the OverridePolicies and ClusterOverridePolicies for an object and a cluster.
// Karmada's counterpart is pkg/util/overridemanager.
namespace core {

struct OverridePolicies {
  Objects cluster_wide;
  Objects namespaced;
};

/// Every policy that could apply to an object in the namespace.
[[nodiscard]] Required<OverridePolicies> read_overrides(View& view, const std::string& ns);

/// Applies the policies' overrides for this cluster to the object. Returns the annotations in which
/// the object's Work records the applied overrides.
[[nodiscard]] Result<StringMap> apply_overrides(Json& object, const OverridePolicies& policies,
                                                const Cluster& cluster);

}  // namespace core
