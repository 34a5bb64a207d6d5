#pragma once

#include <string>
#include <vector>

#include "core/operations/reset/inventory.hpp"

// Selects the objects of one attachment from a member's inventory, and finds which of them
// something else still uses.
namespace core {

/// One object of an attachment, on the member.
struct AttachmentPart {
  TypedObject item;
  /// Why the object must stay although its attachments annotation lists no other user, or empty.
  std::string in_use;
};

/// The attachment's agents, ServiceAccounts, Secrets, RBAC objects and namespaces, whichever tool
/// created them. Propagated objects are left out, except the impersonator's ClusterRole and
/// ClusterRoleBinding.
[[nodiscard]] std::vector<AttachmentPart> parts_of(const Inventory& inventory,
                                                   const FoundAttachment& attachment);

}  // namespace core
