#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/operations/get/cluster_access.hpp"

// What `get` is asked for, and the steps that a single read and a watch have in common.
namespace core {

struct RequestedKind {
  std::string word;                ///< As the user wrote it: `deploy`, `all`.
  std::vector<std::string> names;  ///< If empty, the objects are listed.
};

struct ObjectRequest {
  std::vector<RequestedKind> kinds;
  /// The namespace, the selectors and the form of the reply. The type and the name are left empty.
  Query query;
  bool ignore_not_found = false;
  bool from_control_plane = true;
  bool from_members = false;
  std::vector<std::string> members;  ///< If empty, all members are asked.
  Duration timeout{};                ///< How long a member may be silent.

  [[nodiscard]] Query query_for(const ResourceType& type, const std::string& name) const;
  /// Whether exactly one cluster is asked, however many members there are.
  [[nodiscard]] bool has_one_cluster() const;
  /// Whether the user has singled this cluster out, and so expects it to have what is asked for.
  [[nodiscard]] bool singles_out(const std::string& cluster) const;
};

struct FoundObject {
  std::string cluster;  ///< A member's name, or the control plane's as in `k_control_plane`.
  ResourceType type;
  Object object;
};

/// What is known before any member is asked.
struct RequestTargets {
  kubeio::Discovery discovery;  ///< The control plane's.
  /// For each requested kind, its type on the control plane, if it has one there. A member is asked
  /// for that type first, which saves the member's discovery unless it serves another version.
  std::vector<std::optional<ResourceType>> types;
  std::vector<std::string> clusters;  ///< The control plane comes first.
  std::vector<Error> errors;          ///< For the named members that cannot be asked.
};

/// Runs the loop.
[[nodiscard]] Result<RequestTargets> find_targets(ClusterAccess& access,
                                                  const ObjectRequest& request);

/// The types that a kind or a category means on one server. The result is empty only if the server
/// is known not to serve it. `expected` is the kind's type on the control plane.
[[nodiscard]] Result<std::vector<ResourceType>> types_meant_by(
    const std::string& word, const kubeio::Discovery& discovery,
    const std::optional<ResourceType>& expected);

// These two causes have kubectl's wording, which scripts match.
[[nodiscard]] std::string no_such_type_cause(const std::string& word);
[[nodiscard]] std::string not_found_cause(const ResourceType& type, const std::string& name);

}  // namespace core
