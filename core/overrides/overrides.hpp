#pragma once

#include "core/api/cluster.hpp"
#include "core/engine/cache/view.hpp"

namespace core {

struct OverridePolicies {
  Objects cluster_wide;
  Objects namespaced;
};

/// All that could apply to an object in the namespace. Never absent.
[[nodiscard]] Observed<OverridePolicies> read_overrides(View& view, const std::string& ns);

/// Changes the object as the policies say for this cluster. Gives the annotations in which its Work
/// records what was applied.
[[nodiscard]] Result<StringMap> apply_overrides(Json& object, const OverridePolicies& policies,
                                                const Cluster& cluster);

}  // namespace core
