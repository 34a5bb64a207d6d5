#pragma once

#include <string>

#include "core/engine/plan/plan.hpp"

// The one kind of write whose precondition is not the object's resourceVersion. It is for a write
// that must land while another controller keeps changing other fields of the object.
namespace core::steps {

/// Sets one field of the spec with a JSON patch. The preconditions are the object's UID, and the
/// value that the field has in `seen`.
[[nodiscard]] Step set_spec_field(const Endpoint& endpoint, const ResourceType& type,
                                  const Object& seen, const std::string& field, const Json& value,
                                  std::string reason);

}  // namespace core::steps
