#pragma once

#include <optional>
#include <string>

#include "core/operations/rotate/rotation.hpp"

// Chooses the route by which the control plane reaches a push member after a rotation. A route is a
// `Connection` without credentials: an address, a proxy and TLS settings.
namespace core {

struct RotationRoute {
  Connection before;
  Connection after;
  /// The route over which this command verifies new tokens. It is `after`, or the route in the
  /// user's kubeconfig if `after` cannot be used from this machine.
  Connection verification;
};

/// The connection with the address, CA and proxy that the request overrides.
[[nodiscard]] Connection as_requested(Connection connection, const RotationRequest& request);

/// Appends to the CA bundle `first` the certificates of `second` that it lacks.
[[nodiscard]] std::string merge_bundles(std::string first, const std::string& second);

/// Tries the requested route with the CA that the member reports now, then with the stored CA, and
/// chooses the first that answers. If neither answers, a Ready member keeps its address and proxy.
/// Returns nothing while a read is unanswered, or after adding a failure to the plan.
[[nodiscard]] std::optional<RotationRoute> choose_rotation_route(View& view, Plan& plan,
                                                                 const RotationSubject& subject,
                                                                 const std::string& stored_ca,
                                                                 const std::string& reported_ca);

/// Writes the route to the Cluster, except its CA, which is stored in the token's Secret.
[[nodiscard]] Plan store_rotation_route(View& view, const std::string& name,
                                        const Connection& route);

}  // namespace core
