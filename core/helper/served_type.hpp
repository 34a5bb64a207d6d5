#pragma once

#include <string>
#include <vector>

#include "core/engine/cache/view.hpp"

// Maps a kind to a resource type that an API server serves, as a RESTMapper does. An object can
// outlive the API version that it was created in, and discovery can be incomplete.
namespace core {

/// Whether Kubernetes itself defines the API group.
[[nodiscard]] bool is_built_in_group(const std::string& group);
/// The same for the group of an API version.
[[nodiscard]] bool is_built_in(const std::string& api_version);

/// Guesses the resource type by the usual rules for plurals. The guess is confirmed only if a read
/// with that type returns an object.
[[nodiscard]] ResourceType guess_type(const std::string& api_version, const std::string& kind,
                                      bool namespaced);

/// Finds another version of a kind that is not served in `api_version`, first in discovery and then
/// in the kind's CRD. The result is absent only if discovery of the group is complete and no CRD
/// defines the kind. It is unknown if the CRD serves no version, because the CRD's objects are
/// still stored.
[[nodiscard]] Observed<ResourceType> type_in_any_version(View& view, const Endpoint& endpoint,
                                                         const std::string& api_version,
                                                         const std::string& kind,
                                                         ReadMode read_mode);

/// The kind's type in `api_version` if that is served, and otherwise `type_in_any_version`.
[[nodiscard]] Observed<ResourceType> find_type(View& view, const Endpoint& endpoint,
                                               const std::string& api_version,
                                               const std::string& kind, ReadMode read_mode);

/// The API versions that a CRD serves, such as `example.io/v1`.
[[nodiscard]] std::vector<std::string> served_versions(const Object& crd);
/// The name that the type's CRD has, if the type is a custom resource.
[[nodiscard]] ObjectRef crd_ref(const ResourceType& type);
/// The name of the APIService for the type's group and version.
[[nodiscard]] ObjectRef api_service_ref(const ResourceType& type);

/// Whether a read failed because the server does not serve the type.
[[nodiscard]] bool is_unserved(const Unknown& unknown);
/// Repeats discovery every few seconds, for as long as each reconcile calls this function.
void rediscover(View& view, const Endpoint& endpoint);

}  // namespace core
