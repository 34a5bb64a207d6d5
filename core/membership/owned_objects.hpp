#pragma once

#include <string>
#include <vector>

#include "core/membership/ownership.hpp"

// Deletes or releases the objects that an attachment owns on one server, the member or the control
// plane. A detach and the rollback of a failed attach both use this.
namespace core {

/// How long a failing read from a member is retried, before the object that it was to check is
/// kept.
inline constexpr Duration k_read_retry_period = 2s;

struct OwnedObject {
  ObjectRef ref;
  /// If this is not empty, the object is kept for this reason, even if its `attachments` annotation
  /// lists no other attachment.
  std::string in_use;
};

/// The objects of one attachment on one server.
struct OwnedObjects {
  Endpoint endpoint;
  Attachment attachment;
  std::vector<OwnedObject> items;

  /// Adds the object unless it is already listed. Returns whether it was added.
  bool add(const ObjectRef& ref, const std::string& in_use = "");
  /// These objects, without the items that fail the test.
  [[nodiscard]] OwnedObjects only(const std::function<bool(const ObjectRef&)>& test) const;
};

/// Like the overload in ownership.hpp, except that an object with `in_use` is never deleted.
[[nodiscard]] Disposition disposition_of(const Object& object, const OwnedObject& owned_object,
                                         const Attachment& attachment);

/// Deletes each object that no other attachment uses. From the rest it removes this attachment's
/// entry in the annotation, and notes why they are kept. A namespace is deleted last, and only if
/// nothing else is in it. The objects in `deferred` count as deleted, but the caller has to delete
/// them.
[[nodiscard]] Plan delete_or_release(View& view, const OwnedObjects& owned,
                                     const std::vector<ObjectRef>& deferred = {});

/// Deletes the object, whoever owns it, unless it is absent or terminating.
[[nodiscard]] Plan remove_if_present(View& view, const Endpoint& endpoint, const ObjectRef& ref,
                                     const std::string& reason);

/// An error for each namespace that `delete_or_release` has to keep because its contents cannot be
/// listed.
[[nodiscard]] std::vector<Error> unchecked_namespaces(View& view, const OwnedObjects& owned);

/// Waits for those of the namespaces that are terminating, but only as long as the namespace
/// controller normally needs. Pods can take minutes to terminate, and nothing depends on that.
[[nodiscard]] Plan await_namespaces(View& view, const Endpoint& endpoint,
                                    const std::vector<std::string>& names);

/// The names of the Namespaces among the objects.
[[nodiscard]] std::vector<std::string> namespaces_of(const OwnedObjects& owned);

}  // namespace core
