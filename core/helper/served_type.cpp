#include "core/helper/served_type.hpp"

#include <algorithm>
#include <array>
#include <string_view>

#include <fmt/core.h>

#include "core/api/kinds.hpp"
#include "core/engine/cache/query.hpp"
#include "kubeio/base/text.hpp"

namespace core {
namespace {

/// Other groups under k8s.io, such as the Gateway API's, come from CRDs.
constexpr auto k_built_in_dotted_groups = std::to_array<std::string_view>({
    "admissionregistration.k8s.io",
    "apiextensions.k8s.io",
    "apiregistration.k8s.io",
    "authentication.k8s.io",
    "authorization.k8s.io",
    "certificates.k8s.io",
    "coordination.k8s.io",
    "discovery.k8s.io",
    "events.k8s.io",
    "flowcontrol.apiserver.k8s.io",
    "internal.apiserver.k8s.io",
    "networking.k8s.io",
    "node.k8s.io",
    "rbac.authorization.k8s.io",
    "resource.k8s.io",
    "scheduling.k8s.io",
    "storage.k8s.io",
    "storagemigration.k8s.io",
});

Observed<ResourceType> type_from_crd(View& view, const Endpoint& endpoint, const std::string& group,
                                     const std::string& kind, ReadMode read_mode) {
  const auto definitions = view.list(endpoint, {kinds::k_crd}, read_mode);
  if (definitions.is_unknown()) {
    return definitions.unknown();
  }
  for (const Object& definition : *definitions) {
    if (definition.text("spec.group") != group || definition.text("spec.names.kind") != kind) {
      continue;
    }
    if (const auto versions = served_versions(definition); !versions.empty()) {
      return ResourceType{versions.front(), kind, definition.text("spec.names.plural"),
                          definition.text("spec.scope") == "Namespaced"};
    }
    return Unknown{{.cluster = endpoint.cluster,
                    .object = describe(definition.ref(kinds::k_crd)),
                    .cause = fmt::format("no version of {} is served, so its objects cannot be "
                                         "read",
                                         kind)}};
  }
  return Absent();
}

}  // namespace

bool is_built_in_group(const std::string& group) {
  return group.find('.') == std::string::npos ||
         std::count(k_built_in_dotted_groups.begin(), k_built_in_dotted_groups.end(), group) > 0;
}

bool is_built_in(const std::string& api_version) {
  return is_built_in_group(ResourceType{api_version}.group());
}

ResourceType guess_type(const std::string& api_version, const std::string& kind, bool namespaced) {
  std::string plural = kubeio::lower_case(kind);
  if (plural.ends_with('y') && !plural.ends_with("ay") && !plural.ends_with("ey")) {
    plural.replace(plural.size() - 1, 1, "ies");
  } else {
    plural += plural.ends_with('s') ? "es" : "s";
  }
  return {api_version, kind, plural, namespaced};
}

Observed<ResourceType> type_in_any_version(View& view, const Endpoint& endpoint,
                                           const std::string& api_version, const std::string& kind,
                                           ReadMode read_mode) {
  const auto apis = view.discovery(endpoint);
  if (apis.is_unknown()) {
    return apis.unknown();
  }
  const std::string group = ResourceType{api_version}.group();
  for (const auto& resource : (*apis)->resources) {
    if (resource.type.kind == kind && resource.type.group() == group) {
      return resource.type;
    }
  }
  auto defined =
      is_built_in_group(group) ? Absent() : type_from_crd(view, endpoint, group, kind, read_mode);
  const auto is_of_group = [&](const std::string& version) {
    return ResourceType{version}.group() == group;
  };
  const auto& failed = (*apis)->failed;
  const bool is_incomplete =
      (*apis)->resources.empty() || std::any_of(failed.begin(), failed.end(), is_of_group);
  if (defined.is_absent() && is_incomplete) {
    rediscover(view, endpoint);
    return Unknown{{.cluster = endpoint.cluster,
                    .cause = fmt::format("API discovery failed for the group of {}", kind)}};
  }
  return defined;
}

Observed<ResourceType> find_type(View& view, const Endpoint& endpoint,
                                 const std::string& api_version, const std::string& kind,
                                 ReadMode read_mode) {
  const auto type = view.type_of(endpoint, api_version, kind);
  return type.is_absent() ? type_in_any_version(view, endpoint, api_version, kind, read_mode)
                          : type;
}

std::vector<std::string> served_versions(const Object& crd) {
  std::vector<std::string> versions;
  for (const Json* version : items_at(crd.json(), "spec.versions")) {
    if (kubeio::flag_at(*version, "served")) {
      versions.push_back(crd.text("spec.group") + "/" + text_at(*version, "name"));
    }
  }
  return versions;
}

ObjectRef crd_ref(const ResourceType& type) {
  return {kinds::k_crd, "", resource_key(type)};
}

ObjectRef api_service_ref(const ResourceType& type) {
  const std::string version = type.api_version.substr(type.api_version.find('/') + 1);
  return {kinds::k_api_service, "", version + "." + type.group()};
}

bool is_unserved(const Unknown& unknown) {
  return unknown.error.reason == kubeio::k_no_such_api;
}

void rediscover(View& view, const Endpoint& endpoint) {
  static_cast<void>(view.discovery(endpoint, 3s));
}

}  // namespace core
