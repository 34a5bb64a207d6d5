#pragma once

#include <optional>

#include "core/api/cluster.hpp"
#include "core/engine/cache/view.hpp"

// Finds a way into a pull member, for the commands that read or change its agent.
namespace core {

struct CredentialSources {
  Connection control_plane;
  std::optional<Connection> member;  ///< The user's own connection to the member.
  Duration timeout = 5s;             ///< How long each way to the member may take to answer.
};

/// Connects to the member with the user's connection if there is one. Otherwise tries the
/// credentials that the control plane stores, and then the cluster proxy. The endpoint is verified
/// to be this member.
[[nodiscard]] Required<Endpoint> reach_member(View& view, const Cluster& cluster,
                                              const CredentialSources& sources);

}  // namespace core
