#include "kubeio/rest/discovery.hpp"

#include <set>
#include <utility>

#include "kubeio/base/text.hpp"
#include "kubeio/http/status.hpp"
#include "kubeio/rest/requests.hpp"

namespace kubeio::remote {
namespace {

constexpr const char* k_accept =
    "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,"
    "application/json;g=apidiscovery.k8s.io;v=v2beta1;as=APIGroupDiscoveryList,application/json";

/// Both forms of discovery describe a resource alike, except for its type and its singular name.
ApiResource read_resource(const Json& resource, ResourceType type, const std::string& singular) {
  auto short_names = texts_at(resource, "shortNames");
  if (!singular.empty() && singular != lower_case(type.kind)) {
    short_names.push_back(singular);
  }
  return {.type = std::move(type),
          .verbs = texts_at(resource, "verbs"),
          .short_names = std::move(short_names),
          .categories = texts_at(resource, "categories")};
}

GroupVersion read_aggregated_version(const std::string& group, const Json& version) {
  const std::string api_version = (group.empty() ? "" : group + "/") + text_at(version, "version");
  if (text_at(version, "freshness") == "Stale") {
    return {.api_version = api_version, .is_stale = true};
  }
  std::vector<ApiResource> resources;
  for (const Json* resource : items_at(version, "resources")) {
    // A resource without a kind is listed only as the parent of a subresource.
    if (const std::string kind = text_at(*resource, "responseKind.kind"); !kind.empty()) {
      resources.push_back(read_resource(*resource,
                                        {api_version, kind, text_at(*resource, "resource"),
                                         text_at(*resource, "scope") == "Namespaced"},
                                        text_at(*resource, "singularResource")));
    }
  }
  return {.api_version = api_version, .resources = std::move(resources)};
}

void add_legacy_group(const Json& group, std::vector<GroupVersion>& versions) {
  const std::string preferred = text_at(group, "preferredVersion.groupVersion");
  const auto first = static_cast<std::ptrdiff_t>(versions.size());
  for (const Json* version : items_at(group, "versions")) {
    const std::string api_version = text_at(*version, "groupVersion");
    versions.insert(api_version == preferred ? versions.begin() + first : versions.end(),
                    GroupVersion{.api_version = api_version});
  }
}

class DiscoveryCall {
 public:
  DiscoveryCall(Client& client, CachedDiscoveryRoots& cached, Reply<Discovery> reply)
      : m_client(client), m_reply(std::move(reply)) {
    ask_root("/api", cached[0], m_core);
    ask_root("/apis", cached[1], m_groups);
  }
  DiscoveryCall(const DiscoveryCall&) = delete;
  DiscoveryCall& operator=(const DiscoveryCall&) = delete;

 private:
  void ask_root(const std::string& path, CachedDiscoveryRoot& cached,
                std::vector<GroupVersion>& versions) {
    const Request request{
        .path = path, .accept = k_accept, .etag = std::make_shared<std::string>(cached.etag)};
    ask(request, [this, &cached, &versions, etag = request.etag,
                  before = cached.document](const auto& body) {
      if (body) {
        const bool is_unchanged = body->empty() && !etag->empty();
        cached = {*etag, is_unchanged ? before : parse_json(*body).value_or(Json())};
      }
      auto decoded = body ? decode_groups(cached.document) : std::nullopt;
      if (!decoded) {
        cached = {};
        m_error = body ? unexpected_reply("a list of APIs", m_client.server()) : body.error();
        return;
      }
      versions = std::move(*decoded);
      for (GroupVersion& version : versions) {
        if (!version.resources && !version.is_stale) {
          ask_version(version);
        }
      }
    });
  }

  void ask_version(GroupVersion& version) {
    const auto path = api_path(version.api_version);
    ask(path ? Result<Request>(Request{.path = *path}) : fail(path.error()),
        [&version](const auto& body) {
          if (body) {
            version.resources = decode_resources(*body, version.api_version);
          }
        });
  }

  void ask(Result<Request> request, std::function<void(const Result<std::string>&)> take) {
    m_requests.push_back(m_client.send(
        std::move(request), [this, take = std::move(take)](const Result<std::string>& body) {
          take(body);
          if (m_error || ++m_answered == m_requests.size()) {
            finish();
          }
        }));
  }

  void finish() {
    m_requests.clear();
    m_core.insert(m_core.end(), m_groups.begin(), m_groups.end());
    std::exchange(m_reply, {})(m_error ? fail(*m_error) : Result<Discovery>(summarize(m_core)));
  }

  Client& m_client;
  Reply<Discovery> m_reply;
  std::vector<GroupVersion> m_core;
  std::vector<GroupVersion> m_groups;
  std::optional<Error> m_error;
  std::size_t m_answered = 0;
  std::vector<CancelHandle> m_requests;
};

}  // namespace

std::optional<std::vector<GroupVersion>> decode_groups(const Json& document) {
  const std::string& kind = text_at(document, "kind");
  std::vector<GroupVersion> versions;
  if (kind == "APIGroupDiscoveryList") {
    for (const Json* group : items_at(document, "items")) {
      for (const Json* version : items_at(*group, "versions")) {
        versions.push_back(read_aggregated_version(text_at(*group, "metadata.name"), *version));
      }
    }
  } else if (kind == "APIGroupList") {
    for (const Json* group : items_at(document, "groups")) {
      add_legacy_group(*group, versions);
    }
  } else if (kind == "APIVersions") {
    for (const std::string& version : texts_at(document, "versions")) {
      versions.push_back({.api_version = version});
    }
  } else {
    return std::nullopt;
  }
  return versions;
}

std::optional<std::vector<ApiResource>> decode_resources(std::string_view body,
                                                         const std::string& api_version) {
  const auto json = parse_json(body);
  if (!json || text_at(*json, "kind") != "APIResourceList") {
    return std::nullopt;
  }
  std::vector<ApiResource> resources;
  for (const Json* resource : items_at(*json, "resources")) {
    if (const std::string name = text_at(*resource, "name"); name.find('/') == std::string::npos) {
      resources.push_back(read_resource(
          *resource,
          {api_version, text_at(*resource, "kind"), name, flag_at(*resource, "namespaced")},
          text_at(*resource, "singularName")));
    }
  }
  return resources;
}

Discovery summarize(const std::vector<GroupVersion>& versions) {
  Discovery discovery;
  std::set<std::string> seen;
  for (const GroupVersion& version : versions) {
    if (!version.resources) {
      discovery.failed.push_back(version.api_version);
      continue;
    }
    for (ApiResource resource : *version.resources) {
      resource.preferred = seen.insert(resource.type.group() + "/" + resource.type.plural).second;
      discovery.resources.push_back(std::move(resource));
    }
  }
  return discovery;
}

CancelHandle discover_resources(Client& client, CachedDiscoveryRoots& cached,
                                Reply<Discovery> reply) {
  return std::make_shared<DiscoveryCall>(client, cached, std::move(reply));
}

}  // namespace kubeio::remote
