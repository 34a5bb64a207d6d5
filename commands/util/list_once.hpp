#pragma once

#include "core/engine/cache/view.hpp"
#include "core/membership/preflight.hpp"

namespace commands {

/// A reconcile that lists the control plane's objects into `objects`, and fails if it cannot.
[[nodiscard]] inline core::Plan list_once(core::View& view, const kubeio::Query& query,
                                          core::Objects& objects) {
  const auto seen = view.list(core::k_control_plane, query, core::ReadMode::once);
  if (seen.is_unknown()) {
    return core::Plan().require(core::explain_control_plane_failure(seen.unknown()));
  }
  objects = *seen;
  return {};
}

}  // namespace commands
