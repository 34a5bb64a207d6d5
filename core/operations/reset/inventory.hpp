#pragma once

#include <string>
#include <vector>

#include "core/membership/agent_objects.hpp"
#include "core/removal/contents.hpp"

// The attachments that a member has, told from the member alone.
namespace core {

/// An agent, or what is left of one whose Deployment has gone: then `deployment` has no UID.
struct InstalledAgent : Agent {
  std::string control_plane;  ///< As in `FoundAttachment`.
  std::string server;         ///< The control plane's URL in its kubeconfig, if that is known.
  bool is_recorded = false;   ///< Its Deployment or its Secret has the control plane's ID.
};

struct FoundAttachment {
  std::string cluster;
  /// The ID that the objects record. Karmada's own tools record none, so their attachment is known
  /// by the HOST:PORT that its agent connects to, and without an agent as `unrecorded`.
  std::string control_plane;
  bool is_recorded = false;
};

struct Inventory {
  std::string member_id;
  /// Every ClusterRoleBinding, and the metadata of every ClusterRole, ServiceAccount, Secret and
  /// Namespace. What is terminating is left out.
  std::vector<Item> objects;
  Objects deployments;
  std::vector<InstalledAgent> agents;
  std::vector<FoundAttachment> attachments;
};

/// Unknown unless every list has been answered. Never absent.
[[nodiscard]] Observed<Inventory> read_inventory(View& view, const Site& member);

/// Whether this is the account, token, role or binding that is named after the cluster.
[[nodiscard]] bool is_named_after(const Item& item, const std::string& cluster);

}  // namespace core
