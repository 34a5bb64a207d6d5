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
#include "core/operations/doctor/finding.hpp"
#include "core/scheduler/scheduler.hpp"

namespace core {

struct DoctorOptions {
  std::string name;  ///< Of the one member to look at. Empty: all.
  Connection hub;
  /// The user's own way into the named member, or else into the one whose ID it shows.
  std::optional<Connection> member;
  bool visits_members = true;
  Duration stuck_after = 30s;
  Duration member_patience = 5s;  ///< For a member's first answer.
  Duration hub_patience = 2min;

  [[nodiscard]] bool covers(const std::string& cluster) const {
    return name.empty() || name == cluster;
  }
};

/// A Work that nothing wants, in a cluster that is attached.
struct OrphanWork {
  Object work;
  std::string why;
};

/// What the control plane holds, from one list of each kind, and indexed so that no check scans.
/// A list that could not be read is nothing, and has a finding in `gaps`.
struct Census {
  Time now;  ///< By the control plane's clock.
  std::string hub_id;
  std::string given_member;  ///< The one that the user has a way into, if any.
  Fleet fleet;               ///< By name, and whole even where one member is looked at.
  std::optional<Objects> works;
  std::optional<std::vector<Binding>> bindings;
  std::optional<std::map<std::string, Object>> namespaces;
  std::optional<Objects> leases;
  Objects bootstrap_tokens;
  /// By `object_key`: those in the namespaces for credentials, and any that is marked as Karmada's.
  std::map<std::string, Object> secrets;
  std::unordered_set<std::string> secret_namespaces;  ///< Whose Secrets are all known.
  /// Roles and their bindings.
  std::vector<std::pair<ResourceType, Object>> grants;
  std::map<std::string, std::vector<OrphanWork>> orphan_works;  ///< By cluster.
  Findings gaps;

  [[nodiscard]] const Cluster* cluster(const std::string& name) const;
  [[nodiscard]] const Object* lease(const std::string& ns, const std::string& name) const;
  [[nodiscard]] Observed<Object> secret(const ObjectRef& ref) const;
  [[nodiscard]] Objects works_of(const std::string& cluster) const;
  /// Whether a Work for the cluster has a manifest of this kind for the object.
  [[nodiscard]] bool has_work_for(const std::string& cluster, const std::string& kind,
                                  const Object& object) const;

  std::unordered_set<std::string> manifests;
};

/// The clusters that can matter to some bindings. A round of the scheduler visits every cluster
/// that it is given, so it is given only these where the policies name them.
class FleetPart {
 public:
  void add(const Binding& binding);
  void add(const std::string& cluster) { m_names.insert(cluster); }
  void add_all() { m_is_whole = true; }
  /// Nothing if it is the whole fleet.
  [[nodiscard]] std::optional<Fleet> among(const Census& census) const;

 private:
  std::set<std::string> m_names;
  bool m_is_whole = false;
};

/// Fills in the census once every list has been answered. Without the Clusters it fails.
[[nodiscard]] Plan take_census(View& view, const DoctorOptions& options,
                               std::optional<Census>& census);

/// "Deployment shop/web", for the object that a Work carries.
[[nodiscard]] std::string cargo_of(const Object& work);

}  // namespace core
