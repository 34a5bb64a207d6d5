#pragma once

#include <optional>
#include <string>

#include "core/operations/rotate/rotation.hpp"

// The address, proxy and CA by which the control plane is to reach a push member after a rotation.
// None of these connections has credentials.
namespace core {

struct RotationRoute {
  Connection before;
  Connection after;
  /// Over which new tokens are tried: `after`, or our own if only the control plane can take that.
  Connection proving;
};

/// The connection with whatever the request gives in place of its own.
[[nodiscard]] Connection as_requested(Connection connection, const RotationRequest& request);

/// The first bundle, and after it those certificates of the second that it lacks.
[[nodiscard]] std::string merge_bundles(std::string first, const std::string& second);

/// The first route that answers: with the CA that the member now reports before the stored one. A
/// Ready member never gets one that is untried.
[[nodiscard]] std::optional<RotationRoute> choose_rotation_route(View& view, Plan& plan,
                                                                 const RotationSubject& subject,
                                                                 const std::string& stored_ca,
                                                                 const std::string& reported_ca);

/// Puts all of it but the CA into the Cluster.
[[nodiscard]] Plan store_rotation_route(View& view, const std::string& name,
                                        const Connection& route);

}  // namespace core
