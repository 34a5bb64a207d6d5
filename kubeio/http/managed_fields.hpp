#pragma once

#include <string>
#include <string_view>

// `metadata.managedFields` is up to half of an object, and of it we need only who the managers
// are. The rest is cut from a reply's text, so that it is never parsed, copied or kept.
namespace kubeio::remote {

/// How deep a reply's objects stand in it.
enum class Nesting { object = 1, event = 2, list = 3 };

/// Text that is not compact JSON, as API servers send it, may come back as it was.
[[nodiscard]] std::string without_field_sets(std::string_view reply, Nesting nesting);

}  // namespace kubeio::remote
