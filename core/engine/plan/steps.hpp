#pragma once

#include <string>
#include <vector>

#include "core/engine/plan/plan.hpp"

// Builds the steps of a plan. A step that changes an existing object takes the object as it was
// read, `seen`, and has a precondition: the resourceVersion for an update or a patch, and the UID
// for a deletion.
namespace core::steps {

/// `apiVersion` and `kind` are filled in from the type.
[[nodiscard]] Step create(const Endpoint& endpoint, const ResourceType& type, const Json& body,
                          std::string reason);
/// Replaces the object, or one of its subresources, with `body`.
[[nodiscard]] Step update(const Endpoint& endpoint, const ResourceType& type, const Object& seen,
                          const Json& body, std::string reason, std::string subresource = "");
/// Applies `changes` as a JSON merge patch.
[[nodiscard]] Step patch(const Endpoint& endpoint, const ResourceType& type, const Object& seen,
                         const Json& changes, std::string reason, std::string subresource = "");
/// Deletes the object. To delete a Work or a member object, use core/removal/verdict.hpp instead.
/// This function throws for a Work, and for a PersistentVolumeClaim, a PersistentVolume or a CRD on
/// a member.
[[nodiscard]] Step remove(const Endpoint& endpoint, const ResourceType& type, const Object& seen,
                          std::string reason);

[[nodiscard]] Step annotate(const Endpoint& endpoint, const ResourceType& type, const Object& seen,
                            const std::string& key, const std::string& value, std::string reason);
[[nodiscard]] Step remove_finalizers(const Endpoint& endpoint, const ResourceType& type,
                                     const Object& seen, const std::vector<std::string>& finalizers,
                                     std::string reason);

/// Turns an update into a server-side dry run. `View::last_write_result` then returns the object
/// that the API server would have stored.
[[nodiscard]] Step server_dry_run(Step step);
/// Marks the step as optional, so that its rejection does not stop the task.
[[nodiscard]] Step optional(Step step);

}  // namespace core::steps
