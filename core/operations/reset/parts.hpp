#pragma once

#include <string>
#include <vector>

#include "core/operations/reset/inventory.hpp"

namespace core {

/// One object of an attachment, on the member.
struct AttachmentPart {
  Item item;
  /// Why the object stays although its list of attachments does not say so, or empty.
  std::string in_use;
};

/// The attachment's agents, accounts, tokens, roles and their namespaces, whichever tool made them.
/// Nothing that Karmada propagated is among them, except the impersonator's role and binding.
[[nodiscard]] std::vector<AttachmentPart> parts_of(const Inventory& inventory,
                                                   const FoundAttachment& attachment);

}  // namespace core
