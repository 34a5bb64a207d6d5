#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "kubeio/meta/object.hpp"

// What `get clusters -o wide` shows beyond the Cluster: the agent's version, and when the member's
// credentials expire.
namespace commands {

struct Context;

/// By default, nothing is known.
struct ClusterDetails {
  struct Expiry {
    bool is_known = false;
    /// `Time::max()` means never. A known expiry without a time means that there is no such
    /// credential.
    std::optional<kubeio::Time> time;
  };

  std::optional<std::string> agent_version;  ///< An empty string for a push member.
  Expiry token;                              ///< The earlier of the two stored tokens.
  Expiry ca;                                 ///< The member's CA.
  Expiry agent_credential;                   ///< The agent's certificate, or its token.
  Expiry agent_ca;                           ///< The control plane's CA, as the agent trusts it.
};

/// Reads the details of all Clusters at once, by name, and leaves unknown whatever cannot be read
/// within a few seconds. Fails only if a signal arrives, or the kubeconfig cannot be loaded.
[[nodiscard]] kubeio::Result<std::map<std::string, ClusterDetails>> read_cluster_details(
    Context& context, const std::vector<kubeio::Object>& clusters);

}  // namespace commands
