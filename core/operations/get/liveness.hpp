#pragma once

#include <functional>

#include "core/api/aliases.hpp"

// Tells a member that is silent from one that is slow, or that has no changes to report.
namespace core {

/// Until the handle is destroyed, asks the server for its version after each `pause`. If the server
/// is unreachable, or does not answer within `limit`, calls `on_lost` and stops.
[[nodiscard]] kubeio::CancelHandle check_liveness(kubeio::Loop& loop, kubeio::Api& api,
                                                  Duration pause, Duration limit,
                                                  std::function<void(Error)> on_lost);

/// The error for a member that has sent nothing for `timeout`.
[[nodiscard]] Error silent_member_error(Duration timeout);

}  // namespace core
