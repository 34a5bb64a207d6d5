#pragma once

#include <set>
#include <string>

#include "core/removal/references.hpp"
#include "core/removal/verdict.hpp"

// An operator goes after its custom resources, since only the operator removes their finalizers.
namespace core::removal {

/// A workload is the operator of each API group, other than Kubernetes' own, that a propagated role
/// lets it write. The custom resources of those groups become its holders.
void link_operators(References& references);

/// Whether no propagated object of these API groups is still terminating on the member. Unknown
/// only while a read is unanswered.
[[nodiscard]] Observed<Verdict> judge_finalized(View& view, const Site& member,
                                                const std::set<std::string>& groups);

}  // namespace core::removal
