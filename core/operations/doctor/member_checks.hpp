#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/membership/agent_objects.hpp"
#include "core/operations/doctor/orphans.hpp"
#include "core/operations/doctor/snapshot.hpp"

// What `doctor` learns from one member itself.
namespace core {

/// What a finding calls the user's own way into a member.
inline constexpr const char* k_given_way = "--cluster-kubeconfig";

struct Visit {
  std::string name;
  const Cluster* cluster = nullptr;  ///< None for a former member.
  std::optional<Connection> stored;  ///< A push member's.
  std::optional<Connection> impersonator;
  std::optional<Connection> given;  ///< The user's own.
};

/// Nothing if there is no way into the member, and then a finding says so.
[[nodiscard]] std::optional<Visit> plan_visit(const Census& census, const DoctorOptions& options,
                                              const std::string& name, Findings& findings);

/// One decision of a visit. It connects to the member itself, and asks the control plane only
/// about the agent's credentials and about orphans.
struct Inspection {
  View& view;
  const Census& census;
  const DoctorOptions& options;
  const Visit& visit;
  Findings findings;

  // Set once the member has answered, and has proved to be the right one.
  Site site;
  Connection connection;
  std::string member_id;
  /// Another control plane has it under the same name, so nothing tells whose an object is.
  bool shares_name = false;

  /// Nothing while it is unanswered, or if it has failed, which is then a finding.
  std::optional<Objects> list(const Query& query, const std::string& what);
  /// The agents that run on the member, for any control plane.
  std::optional<std::vector<Agent>> agents();
  /// An agent's way to its control plane, if that can be read.
  std::optional<Connection> credentials_of(const Agent& agent);
  /// Whether the agent works for this control plane, under whatever name.
  bool is_ours(const Agent& agent);
};

/// All that has been found so far. It is whole once the view has nothing unanswered.
[[nodiscard]] Findings inspect_member(View& view, const Census& census,
                                      const DoctorOptions& options, const Visit& visit);

/// Accounts and agents of other attachments. Gives the names of those that there are signs of.
std::optional<std::unordered_set<std::string>> inspect_attachments(Inspection& inspection);
/// Objects that are marked as Karmada's. Those of the `attached` are theirs to judge. Gives the
/// orphans among them.
[[nodiscard]] std::vector<OrphanObject> inspect_objects(
    Inspection& inspection, const std::unordered_set<std::string>& attached);

}  // namespace core
