#pragma once

#include <string>

#include "core/engine/cache/view.hpp"

// An object outlives the API version that it was made with, and discovery can have gaps.
namespace core {

/// Whether Kubernetes itself defines the API group.
[[nodiscard]] bool is_built_in_group(const std::string& group);

/// The type that the kind would usually have. Only an object that is found there confirms it.
[[nodiscard]] ResourceType guess_type(const std::string& api_version, const std::string& kind,
                                      bool namespaced);

/// For a kind that was not found in `api_version`: a type that serves the same objects, from
/// discovery or else from the kind's CRD. Absent only if the group's discovery is whole and no CRD
/// defines the kind. A CRD that serves no version still stores its objects, so that is unknown.
[[nodiscard]] Observed<ResourceType> type_in_any_version(View& view, const Site& site,
                                                         const std::string& api_version,
                                                         const std::string& kind, Keep keep);

/// The CRD that would define the type.
[[nodiscard]] ObjectRef definition_ref(const ResourceType& type);

/// Whether a read failed because the server does not serve the type.
[[nodiscard]] bool is_unserved(const Unknown& unknown);
/// Repeats discovery every few seconds, for as long as the decision calls this.
void rediscover(View& view, const Site& site);

}  // namespace core
