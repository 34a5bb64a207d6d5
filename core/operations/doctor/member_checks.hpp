#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/membership/agent_objects.hpp"
#include "core/operations/doctor/expiry.hpp"
#include "core/operations/doctor/orphans.hpp"
#include "core/operations/doctor/snapshot.hpp"

// The `doctor` checks that connect to a member: whether its credentials work, whether its agent
// runs, and what has been left behind on it.
namespace core {

struct MemberRoute {
  const char* name = "";
  Connection connection;
};

/// A member to inspect, and the credentials with which it can be reached.
struct MemberToInspect {
  std::string name;
  const Cluster* cluster = nullptr;        ///< Null for a former member.
  std::optional<Connection> stored;        ///< From a push member's `spec.secretRef`.
  std::optional<Connection> impersonator;  ///< From its `spec.impersonatorSecretRef`.
  std::optional<Connection> given;         ///< From `--cluster-kubeconfig`.
  std::vector<MemberRoute> agent_routes;  ///< To try in turn, for a pull member with no kubeconfig.
};

/// What the inspection of one member has found.
struct MemberReport {
  Findings findings;
  Expiries expiries;
};

[[nodiscard]] Finding uninspected_member_finding(const std::string& name);

/// Collects the credentials for a member. Returns nothing if there are none, and then adds a
/// finding that says so if the member has a Cluster.
[[nodiscard]] std::optional<MemberToInspect> prepare_inspection(const Snapshot& snapshot,
                                                                const DoctorOptions& options,
                                                                const std::string& name,
                                                                Findings& findings);

/// The state of one call of `inspect_member`. The checks read the member, and send requests to the
/// control plane only to try the agent's credentials and to assess orphans.
struct Inspection {
  View& view;
  const Snapshot& snapshot;
  const DoctorOptions& options;
  const MemberToInspect& member;
  Findings findings;
  Expiries expiries;

  // These three are set once the member has answered, and its ID has not contradicted the
  // Cluster's.
  Endpoint endpoint;
  Connection connection;
  std::string member_id;
  /// Another control plane has the member under the same name, so there is no telling which of the
  /// two propagated an object.
  bool shares_name = false;

  /// Adds a finding about the member.
  void add(const Check& check, std::string object, std::string evidence, Hint remedy);
  /// Adds a finding that `what` could not be checked.
  void add_unknown(const std::string& what, const Error& error);
  /// Lists objects on the member. Returns nothing while the request is pending or if it has failed.
  /// A failure goes to `add_unknown`.
  std::optional<Objects> list(const Query& query, const std::string& what);
  /// The agents that run on the member, for any control plane.
  std::optional<std::vector<Agent>> agents();
  /// Whether the agent works for this control plane, under whatever name.
  bool is_ours(const Agent& agent);
};

/// Runs the checks on one member, and returns the findings so far. They are complete once
/// `View::has_pending_reads` is false afterwards.
[[nodiscard]] MemberReport inspect_member(View& view, const Snapshot& snapshot,
                                          const DoctorOptions& options,
                                          const MemberToInspect& member);

/// Checks the Deployment, the Leases and the credentials of the pull member's agent.
void inspect_own_agents(Inspection& inspection);
/// Runs `inspect_own_agents` through the first of `MemberToInspect::agent_routes` that reaches the
/// member. A pull member that cannot be reached is normal, and gets no warning.
void inspect_agent_without_kubeconfig(Inspection& inspection);

/// Reports credentials and agents that the member has for another control plane, or under a former
/// name. Returns the cluster names under which the member appears to be attached to any control
/// plane, or nothing if a read is pending or has failed.
std::optional<std::unordered_set<std::string>> inspect_attachments(Inspection& inspection);
/// Checks the member objects that have the label `karmada.io/managed`: reports those whose deletion
/// is stuck, and returns those that have no Work. An object that was propagated under one of the
/// other names in `attached` belongs to that attachment, and is skipped.
[[nodiscard]] std::vector<OrphanObject> inspect_objects(
    Inspection& inspection, const std::unordered_set<std::string>& attached);

}  // namespace core
