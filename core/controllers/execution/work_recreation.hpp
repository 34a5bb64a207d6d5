#pragma once

#include <optional>

#include "core/api/cluster.hpp"
#include "core/engine/cache/view.hpp"

namespace core {

/// `karmadactl unregister` deletes a pull member's Works, waits until there are none, and only then
/// deletes the Cluster. So a wanted Work that someone has deleted there is made again only 3 s
/// after the last such deletion has finished, or after a minute.
///
/// Gives what to do instead of creating the Work, if anything. Every decision that wants the Work
/// must ask, also while the Work is terminating.
[[nodiscard]] std::optional<Plan> delay_recreation(View& view, const Cluster& cluster,
                                                   const ObjectRef& ref,
                                                   const Observed<Object>& work);

}  // namespace core
