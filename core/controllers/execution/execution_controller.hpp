#pragma once

#include <optional>

#include "core/api/settings.hpp"
#include "core/engine/cache/view.hpp"
#include "core/engine/plan/plan.hpp"

namespace core {

/// Carries out a Work on its member while that is Ready, and reports on it. With `own_member` this
/// is the agent of that pull member; without, the control plane, which serves push members.
[[nodiscard]] Plan decide_execution(View& view, const ObjectRef& ref,
                                    const std::optional<Site>& own_member, const Guards& guards);

}  // namespace core
