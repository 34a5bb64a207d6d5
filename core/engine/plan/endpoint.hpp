#pragma once

#include <string>

// Identifies an API server that the engine reads from and writes to.
namespace core {

/// A cluster's API server together with one set of credentials. It is only a key: `View::connect`
/// or `Driver::connect` gives it an address and the credentials.
struct Endpoint {
  std::string cluster;   ///< The name shown to users: a member's name, or "control plane".
  std::string identity;  ///< Distinguishes connections to one cluster with different credentials.

  auto operator<=>(const Endpoint&) const = default;
};

inline const Endpoint k_control_plane{"control plane", ""};

}  // namespace core
