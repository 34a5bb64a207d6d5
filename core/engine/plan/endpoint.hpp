#pragma once

#include <string>

namespace core {

/// One cluster's API server, reached with one set of credentials.
struct Site {
  std::string cluster;   ///< As users know it: a member's name, or "control plane".
  std::string identity;  ///< Tells apart several ways into one cluster.

  auto operator<=>(const Site&) const = default;
};

inline const Site k_hub{"control plane", ""};

}  // namespace core
