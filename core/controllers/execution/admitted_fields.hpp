#pragma once

#include "core/engine/cache/view.hpp"

// A member fills in fields that the manifest leaves out, and an update that lacks them would remove
// them. `managedFields` tells them from fields that an earlier manifest has set: what admission
// fills in has no manager, and what a controller fills in has that controller as its manager.
namespace core {

/// Whether `whole` has every field and list item of `part`, metadata and status aside.
[[nodiscard]] bool has_all_fields_of(const Json& whole, const Json& part);

/// `desired` plus the fields of `live` that the member has filled in. That excludes the fields of
/// Karmada, of kubectl, and of whoever wrote the object before Karmada took it over. `live` must
/// have its whole `managedFields`.
[[nodiscard]] Json with_filled_in_fields(Json desired, const Json& live);

/// The same for a cached object, whose `managedFields` are read from the member if `desired` lacks
/// anything. Never absent.
[[nodiscard]] Observed<Json> with_admitted_fields(View& view, const Site& member,
                                                  const ObjectRef& ref, const Object& live,
                                                  const Json& desired);

}  // namespace core
