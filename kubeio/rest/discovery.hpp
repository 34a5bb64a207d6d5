#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "kubeio/http/client.hpp"

namespace kubeio::remote {

struct GroupVersion {
  std::string api_version;
  std::optional<std::vector<ApiResource>> resources;  ///< Nothing: unknown.
  bool is_stale = false;  ///< The server itself could not find out, so asking is of no use.
};

/// Reads `/api` or `/apis`, in the aggregated or the legacy form. The legacy form names versions
/// only. Within a group, the preferred version comes first.
[[nodiscard]] std::optional<std::vector<GroupVersion>> decode_groups(const Json& document);
/// Reads the legacy document of one group version.
[[nodiscard]] std::optional<std::vector<ApiResource>> decode_resources(
    std::string_view body, const std::string& api_version);
[[nodiscard]] Discovery summarize(const std::vector<GroupVersion>& versions);

/// What a server last said at `/api` or `/apis`, which it need not send again while it holds.
struct KnownRoot {
  std::string etag;
  Json document;
};
using KnownRoots = std::array<KnownRoot, 2>;

/// `Api::discover`. What is known must outlive it.
[[nodiscard]] Pending discover_resources(Client& client, KnownRoots& known, Reply<Discovery> reply);

}  // namespace kubeio::remote
