#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "core/api/binding.hpp"
#include "core/engine/cache/view.hpp"
#include "core/membership/invitation.hpp"
#include "core/operations/doctor/finding.hpp"
#include "core/removal/contents.hpp"
#include "core/scheduler/scheduler.hpp"

// The options of `doctor`, and the snapshot of the control plane that its checks read.
namespace core {

/// The name that findings use for the member's kubeconfig that the user gave.
inline constexpr const char* k_member_kubeconfig_flag = "--cluster-kubeconfig";

struct DoctorOptions {
  std::string name;  ///< The only member to check. Empty to check every member.
  Connection control_plane;
  /// From `--cluster-kubeconfig`. It is for the member `name`, or if `name` is empty, for the
  /// Cluster whose ID is the UID of the server's kube-system namespace.
  std::optional<Connection> member;
  bool inspects_members = true;
  Duration stuck_after = 30s;
  Duration member_timeout = 5s;  ///< How long to wait for a member's first response.
  Duration control_plane_timeout = 2min;

  [[nodiscard]] bool covers(const std::string& cluster) const {
    return name.empty() || name == cluster;
  }
  [[nodiscard]] bool covers(const Binding& binding) const {
    return name.empty() || binding.wants_work_in(name);
  }
};

/// A Work whose Cluster exists, but whose binding is gone or no longer targets that cluster.
struct OrphanWork {
  Object work;
  std::string why;
};

/// The objects on the control plane, from one list of each kind, indexed so that a check never has
/// to scan for an object. A list that could not be read is `nullopt` or empty here, and has a
/// finding in `gaps`.
struct Snapshot {
  Time now;  ///< By the control plane's clock.
  std::string control_plane_id;
  std::string given_member;  ///< The member that `DoctorOptions::member` is for, if any.
  Fleet fleet;               ///< Every Cluster, sorted by name, even if only one member is checked.
  std::optional<Objects> works;
  std::optional<std::vector<Binding>> bindings;
  std::optional<Objects> namespaces;
  std::optional<Objects> leases;
  Objects bootstrap_tokens;
  /// The Secrets in the namespaces that hold members' credentials, and those elsewhere that have
  /// Karmada's system label, by `object_key`.
  std::map<std::string, Object> secrets;
  /// The namespaces whose Secrets are all in `secrets`.
  std::unordered_set<std::string> secret_namespaces;
  /// The metadata of every Role, ClusterRole, RoleBinding and ClusterRoleBinding.
  std::vector<TypedObject> rbac_objects;
  std::map<std::string, InvitationRecord> invitations;  ///< By cluster.
  bool knows_invitations = false;
  std::map<std::string, std::vector<OrphanWork>> orphan_works;  ///< By cluster.
  Findings gaps;

  [[nodiscard]] const Cluster* cluster(const std::string& name) const;
  [[nodiscard]] const Object* lease(const std::string& ns, const std::string& name) const;
  /// False too if the Namespaces could not be listed.
  [[nodiscard]] bool has_execution_namespace(const std::string& cluster) const;
  /// Whether the name is invited, and has neither a Cluster nor the Lease of an agent.
  [[nodiscard]] bool has_unused_invitation(const std::string& name) const;
  [[nodiscard]] Observed<Object> secret(const ObjectRef& ref) const;
  [[nodiscard]] Objects works_of(const std::string& cluster) const;
  /// Whether a Work for the cluster has a manifest of this kind for the object.
  [[nodiscard]] bool has_work_for(const std::string& cluster, const std::string& kind,
                                  const Object& object) const;

  /// The index behind `has_work_for`: cluster, kind, namespace and name of each Work's manifests.
  std::unordered_set<std::string> manifests;
};

/// Collects the clusters that can affect the scheduling of some bindings. The scheduler examines
/// every cluster that it is given, so when the policies name their clusters, passing only those
/// saves time in a large fleet.
class FleetSubset {
 public:
  void add(const Binding& binding);
  void add(const std::string& cluster) { m_names.insert(cluster); }
  void add_all() { m_includes_all = true; }
  /// Returns the collected clusters, or nothing if every cluster can matter.
  [[nodiscard]] std::optional<Fleet> select_from(const Snapshot& snapshot) const;

 private:
  std::set<std::string> m_names;
  bool m_includes_all = false;
};

/// Lists objects on the control plane, and adds a finding to `gaps` for each list that fails.
struct ControlPlaneLister {
  View& view;
  Findings& gaps;

  /// Returns nothing while the request is pending or if it has failed.
  std::optional<Objects> list(const Query& query, ReadMode read_mode, const std::string& what);
};

/// Sets `snapshot` once every list request has been answered. The plan fails if the Clusters cannot
/// be listed, or if the member of `--cluster-kubeconfig` cannot be identified.
[[nodiscard]] Plan take_snapshot(View& view, const DoctorOptions& options,
                                 std::optional<Snapshot>& snapshot);

/// Describes the object in a Work's first manifest: "Deployment shop/web".
[[nodiscard]] std::string describe_first_manifest(const Object& work);

}  // namespace core
