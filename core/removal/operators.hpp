#pragma once

#include <set>
#include <string>

#include "core/removal/references.hpp"
#include "core/removal/verdict.hpp"

// Recognises operators among the propagated workloads. An operator must be removed after its custom
// resources, because only the operator removes their finalizers.
namespace core::removal {

/// Records each custom resource as a holder of its operator. A workload counts as the operator of
/// an API group, other than Kubernetes' own, if a propagated role lets it update or patch that
/// group.
void link_operators(References& references);

/// Keeps an operator while a propagated object of these API groups is still terminating on the
/// member. The result is unknown only while a read is pending.
[[nodiscard]] Required<Verdict> judge_finalized(View& view, const Endpoint& member,
                                                const std::set<std::string>& groups);

}  // namespace core::removal
