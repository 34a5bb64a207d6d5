#pragma once

#include <string>
#include <string_view>

// Strips the field sets from `metadata.managedFields`. That field can be half of an object's size,
// and usually only the managers' names are needed. The rest is cut from the reply's text, so it is
// never parsed, copied or cached.
namespace kubeio::remote {

/// The JSON nesting depth of the API objects in a reply: a single object, a watch event, a list or
/// a Table.
enum class Nesting { object = 1, event = 2, list = 3, table = 4 };

/// Returns `reply` with each `managedFields` entry reduced to its `manager`. API servers send
/// compact JSON. Text in any other layout may be returned unchanged.
[[nodiscard]] std::string without_field_sets(std::string_view reply, Nesting nesting);

}  // namespace kubeio::remote
