#pragma once

#include <memory>
#include <string>

#include "core/api/settings.hpp"
#include "core/election/leader_election.hpp"
#include "core/engine/driver/driver.hpp"

namespace core {

/// The pull member that an agent serves.
struct AgentMember {
  std::string name;
  std::string id;  ///< Its `kube-system` UID. A Cluster with another ID is not the agent's.
  Site site;
};

/// Starts an agent for a member that is enrolled, on a driver connected to it and to the control
/// plane: its heartbeat, its status and its Works, under the Lease `karmada-agent-NAME`. For a
/// Cluster that is being deleted it only finishes the Works, and it never makes a Cluster again.
std::shared_ptr<Election> start_agent(Driver& driver, kubeio::Loop& loop, const AgentMember& member,
                                      const Settings& settings, const ElectionOptions& options);

}  // namespace core
