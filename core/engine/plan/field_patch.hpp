#pragma once

#include <string>

#include "core/engine/plan/plan.hpp"

// The writes whose precondition is not the object's resourceVersion. They are for a write that must
// land while another controller keeps changing other fields of the object. Each is a JSON patch.
namespace core::steps {

/// Sets one field of the spec. The preconditions are the object's UID, and the value that the field
/// has in `seen`.
[[nodiscard]] Step set_spec_field(const Endpoint& endpoint, const ResourceType& type,
                                  const Object& seen, const std::string& field, const Json& value,
                                  std::string reason);

/// The JSON patch that gives an object the spec and the annotations of `edited`.
[[nodiscard]] Json spec_and_annotations_patch(const Json& edited);

/// Gives the object the spec and the annotations of `edited`. The preconditions are the UID, the
/// generation and the annotations of `seen`, so a change of status is no conflict.
[[nodiscard]] Step set_spec_and_annotations(const Endpoint& endpoint, const ResourceType& type,
                                            const Object& seen, const Json& edited,
                                            std::string reason);

}  // namespace core::steps
