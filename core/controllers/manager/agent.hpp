#pragma once

#include <functional>
#include <memory>
#include <string>

#include "core/api/settings.hpp"
#include "core/election/leader_election.hpp"
#include "core/engine/driver/driver.hpp"
#include "core/membership/agent_report.hpp"

// Starts the controllers of `musterctl agent`, which runs for one pull member. The counterpart is
// karmada-agent.
namespace core {

/// The pull member that an agent serves.
struct AgentMember {
  std::string name;
  /// The UID of the member's `kube-system` namespace. The agent writes no status or Lease for a
  /// Cluster whose ID shows that it is another cluster.
  std::string id;
  Endpoint endpoint;
  /// If set, each renewal of the cluster's Lease carries this report.
  std::function<AgentReport()> report;
};

/// Starts the agent of a registered member, with leader election on the Lease `karmada-agent-NAME`.
/// The agent renews the cluster's Lease, writes the Cluster's status, and applies the member's
/// Works. `driver` must be connected to both the member and the control plane.
///
/// Once the Cluster is terminating, the agent applies no more Works and only finishes their
/// deletion. It never recreates a Cluster.
std::shared_ptr<LeaderElector> start_agent(Driver& driver, kubeio::Loop& loop,
                                           const AgentMember& member, const Settings& settings,
                                           const ElectionOptions& options);

}  // namespace core
