#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "kubeio/meta/api.hpp"

// Finds the resource that a user means by a word such as `deploy`, like kubectl's RESTMapper.
namespace kubeio {

/// `word` is a kind, a plural, a singular or a short name in any case, and may end in `.GROUP` or
/// `.VERSION.GROUP`. A full name wins over a short name, and the group that the server lists first
/// wins over later ones. With no result, the resource may still be in a group whose discovery
/// failed.
[[nodiscard]] std::optional<ApiResource> find_resource(const Discovery& discovery,
                                                       std::string_view word);

/// The resources of a category such as `all`, each in its preferred version.
[[nodiscard]] std::vector<ApiResource> resources_in_category(const Discovery& discovery,
                                                             std::string_view category);

}  // namespace kubeio
