#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "kubeio/http/client.hpp"

// Implements `Api::discover` for real servers, with both aggregated and legacy discovery.
namespace kubeio::remote {

struct GroupVersion {
  std::string api_version;
  std::optional<std::vector<ApiResource>> resources;  ///< nullopt if the resources are unknown.
  /// Whether aggregated discovery marks the version as stale. The server could not get its
  /// resources, so asking for them separately would not help.
  bool is_stale = false;
};

/// Decodes the reply of `/api` or `/apis`, in the aggregated or the legacy format. The legacy
/// format lists only the versions, without resources. Within a group, the preferred version comes
/// first.
[[nodiscard]] std::optional<std::vector<GroupVersion>> decode_groups(const Json& document);
/// Decodes the legacy APIResourceList of one group version.
[[nodiscard]] std::optional<std::vector<ApiResource>> decode_resources(
    std::string_view body, const std::string& api_version);
[[nodiscard]] Discovery summarize(const std::vector<GroupVersion>& versions);

/// The cached reply of `/api` or `/apis`. The server does not send it again while the ETag matches.
struct CachedDiscoveryRoot {
  std::string etag;
  Json document;
};
using CachedDiscoveryRoots = std::array<CachedDiscoveryRoot, 2>;

/// Runs discovery. `cached` must outlive the returned handle.
[[nodiscard]] CancelHandle discover_resources(Client& client, CachedDiscoveryRoots& cached,
                                              Reply<Discovery> reply);

}  // namespace kubeio::remote
