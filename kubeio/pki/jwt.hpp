#pragma once

#include <optional>

#include "kubeio/base/sensitive.hpp"
#include "kubeio/base/time.hpp"
#include "kubeio/json/json.hpp"

// Reads JSON Web Tokens without verifying their signatures, which is the server's job.
namespace kubeio {

/// Returns the token's claims, or nullopt if the token is not a JWT.
[[nodiscard]] std::optional<Json> jwt_claims(const Sensitive& token);

/// Returns the time of the `exp` claim, or nullopt if the token is not a JWT. A JWT without that
/// claim counts as having expired in 1970.
[[nodiscard]] std::optional<Time> jwt_expiry(const Sensitive& token);

}  // namespace kubeio
