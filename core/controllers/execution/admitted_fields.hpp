#pragma once

#include "core/engine/cache/view.hpp"

// A member's admission may fill in a field only when the object is created, as with a default
// StorageClass or IngressClass, and an update that lacks the field would remove it. Admission runs
// after `managedFields` is worked out, so no manager owns such a field. A field that an earlier
// manifest has set, or that someone has added on the member, does have a manager.
namespace core {

/// Whether `whole` has every field and list item of `part`, metadata and status aside.
[[nodiscard]] bool has_all_fields_of(const Json& whole, const Json& part);

/// `desired` with the fields of `live` that it lacks and that no manager owns. `live` must have its
/// whole `managedFields`.
[[nodiscard]] Json with_unowned_fields(Json desired, const Json& live);

/// The same for a cached object, whose `managedFields` are read from the member if `desired` lacks
/// anything. Never absent.
[[nodiscard]] Observed<Json> with_admitted_fields(View& view, const Site& member,
                                                  const ObjectRef& ref, const Object& live,
                                                  const Json& desired);

}  // namespace core
