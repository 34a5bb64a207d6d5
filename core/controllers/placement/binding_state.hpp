#pragma once

#include "core/controllers/placement/failover.hpp"
#include "core/engine/cache/view.hpp"

namespace core {

/// A binding's condition while something stays on a cluster that it should leave.
inline constexpr const char* k_held_condition = "EvictionHeld";

/// The clusters' load changes all the time, and moves nothing that is placed. The decision is made
/// again for such a change only after `follow_load`.
[[nodiscard]] Observed<Fleet> read_fleet(View& view);
void follow_load(View& view);
/// As much of the fleet as this binding's placement can depend on. That is all of it, unless the
/// binding names its clusters and nothing is amiss with them or with it.
[[nodiscard]] Observed<std::shared_ptr<const Fleet>> read_fleet_for(View& view,
                                                                    const Binding& binding);

/// From a Work in an execution namespace.
[[nodiscard]] Copy read_copy(const Object& work);
[[nodiscard]] Demand read_demand(const Binding& binding, const Layout& layout);

/// The situation refers to the fleet and the settings, which must outlive it. Never absent.
[[nodiscard]] Observed<Situation> read_situation(View& view, const Binding& binding,
                                                 const Fleet& fleet, const Settings& settings);

}  // namespace core
