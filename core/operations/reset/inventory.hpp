#pragma once

#include <string>
#include <vector>

#include "core/membership/agent_objects.hpp"
#include "core/removal/contents.hpp"

// Finds the attachments that a member has, by reading only the member.
namespace core {

struct FoundAttachment {
  std::string cluster;
  /// The control plane's ID, from the attachments annotation. karmadactl and karmada-agent write no
  /// such annotation. For an attachment that they made, this is the HOST:PORT that the agent
  /// connects to (or its Deployment's NAME.NAMESPACE, if its kubeconfig cannot be read), or the
  /// word "unrecorded" if there is no agent.
  std::string control_plane;
  bool is_recorded = false;  ///< An attachments annotation has the control plane's ID.

  [[nodiscard]] bool is_same(const FoundAttachment& other) const {
    return cluster == other.cluster && control_plane == other.control_plane;
  }
};

/// An agent on the member. If only its kubeconfig Secret is left, `deployment` is a placeholder
/// without a UID.
struct InstalledAgent : Agent {
  FoundAttachment attachment;
  std::string server;  ///< The control plane's URL in its kubeconfig, if that is known.
};

/// What `reset` reads from the member.
struct Inventory {
  std::string member_id;
  /// Every ClusterRoleBinding, and the metadata of every ClusterRole, ServiceAccount, Secret and
  /// Namespace. Terminating objects are left out.
  std::vector<TypedObject> objects;
  Objects deployments;
  std::vector<InstalledAgent> agents;
  std::vector<FoundAttachment> attachments;
};

/// The result is unknown until every read has succeeded.
[[nodiscard]] Required<Inventory> read_inventory(View& view, const Endpoint& member);

/// Whether the item is the ServiceAccount, token Secret, ClusterRole or ClusterRoleBinding that
/// Karmada names after the cluster.
[[nodiscard]] bool is_named_after(const TypedObject& item, const std::string& cluster);

}  // namespace core
