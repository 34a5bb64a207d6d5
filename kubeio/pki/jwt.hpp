#pragma once

#include <optional>

#include "kubeio/base/sensitive.hpp"
#include "kubeio/base/time.hpp"
#include "kubeio/json/json.hpp"

namespace kubeio {

/// The claims of a JSON Web Token, unverified. Nothing if it is not such a token.
[[nodiscard]] std::optional<Json> jwt_claims(const Sensitive& token);

/// When a JSON Web Token says that it expires: long ago, if it does not say. Nothing if it is not
/// such a token. The signature is for the server to check.
[[nodiscard]] std::optional<Time> jwt_expiry(const Sensitive& token);

}  // namespace kubeio
