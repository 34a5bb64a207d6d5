#pragma once

#include <string>
#include <vector>

#include "core/engine/plan/plan.hpp"

// The ways to write. Each takes the object as it was seen, and is conditional on it: a change on
// its resourceVersion, a removal on its UID.
namespace core::steps {

/// `apiVersion` and `kind` are filled in from the type.
[[nodiscard]] Step create(const Site& site, const ResourceType& type, const Json& body,
                          std::string reason);
/// Replaces the object, or one of its subresources, with `body`.
[[nodiscard]] Step update(const Site& site, const ResourceType& type, const Object& seen,
                          const Json& body, std::string reason, std::string subresource = "");
/// A JSON merge patch.
[[nodiscard]] Step patch(const Site& site, const ResourceType& type, const Object& seen,
                         const Json& changes, std::string reason, std::string subresource = "");
/// Not for a Work or a propagated object, whose steps come from core/removal/verdict.hpp. It throws
/// for a Work, and for a claim, a volume or a CRD on a member.
[[nodiscard]] Step remove(const Site& site, const ResourceType& type, const Object& seen,
                          std::string reason);

[[nodiscard]] Step annotate(const Site& site, const ResourceType& type, const Object& seen,
                            const std::string& key, const std::string& value, std::string reason);
[[nodiscard]] Step remove_finalizers(const Site& site, const ResourceType& type, const Object& seen,
                                     const std::vector<std::string>& finalizers,
                                     std::string reason);

/// The same update, as a question: `View::answer` then shows what the server would have stored.
[[nodiscard]] Step rehearsal(Step step);
/// The same step, as one whose refusal does not stop the task.
[[nodiscard]] Step optional(Step step);

}  // namespace core::steps
