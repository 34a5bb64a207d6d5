#pragma once

#include "core/engine/cache/view.hpp"

// Keeps the fields that a member has filled in when a member object is updated. The manifest leaves
// those fields out, so a plain update would remove them.
//
// `managedFields` tells them apart from fields that an earlier manifest set: a field filled in by
// admission has no manager, and a field filled in by a controller has that controller as its
// manager.
namespace core {

/// Whether `whole` has every field and list item of `part`, ignoring metadata and status.
[[nodiscard]] bool has_all_fields_of(const Json& whole, const Json& part);

/// Returns `desired` plus the fields of `live` that the member has filled in. Fields set by
/// Karmada, by kubectl, or by whoever wrote the object before Karmada adopted it are not added.
/// `live` must have its complete `managedFields`.
[[nodiscard]] Json with_filled_in_fields(Json desired, const Json& live);

/// `with_filled_in_fields` for an object from the cache, which does not hold complete
/// `managedFields`. If `live` has any field that `desired` lacks, the object is read again from the
/// member.
[[nodiscard]] Required<Json> with_admitted_fields(View& view, const Endpoint& member,
                                                  const ObjectRef& ref, const Object& live,
                                                  const Json& desired);

}  // namespace core
