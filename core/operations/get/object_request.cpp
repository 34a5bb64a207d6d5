#include "core/operations/get/object_request.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "core/engine/plan/endpoint.hpp"
#include "kubeio/base/text.hpp"
#include "kubeio/meta/resource_names.hpp"

namespace core {

Query ObjectRequest::query_for(const ResourceType& type, const std::string& name) const {
  Query typed = query;
  typed.type = type;
  typed.ns = type.namespaced ? query.ns : "";
  typed.name = name;
  return typed;
}

bool ObjectRequest::has_one_cluster() const {
  return !from_members || (!from_control_plane && members.size() == 1);
}

bool ObjectRequest::singles_out(const std::string& cluster) const {
  return has_one_cluster() || kubeio::contains(members, cluster);
}

Result<RequestTargets> find_targets(ClusterAccess& access, const ObjectRequest& request) {
  std::optional<Result<kubeio::Discovery>> discovery;
  const auto discovering = access.control_plane().discover(
      [&](Result<kubeio::Discovery> reply) { discovery.emplace(std::move(reply)); });
  auto members =
      request.from_members ? access.find_members(request.members) : ClusterAccess::Members();
  if (!members) {
    return fail(members.error());
  }
  if (!access.loop().run_until([&] { return discovery.has_value(); })) {
    return fail(kubeio::interrupted_error());
  }
  if (!*discovery) {
    return fail(access.explain(k_control_plane.cluster, discovery->error()));
  }
  RequestTargets targets{.discovery = std::move(**discovery),
                         .clusters = std::move(members->names),
                         .errors = std::move(members->errors)};
  if (request.from_control_plane) {
    targets.clusters.insert(targets.clusters.begin(), k_control_plane.cluster);
  }
  for (const RequestedKind& kind : request.kinds) {
    const auto resource = kubeio::find_resource(targets.discovery, kind.word);
    targets.types.push_back(resource ? std::optional(resource->type) : std::nullopt);
  }
  return targets;
}

Result<std::vector<ResourceType>> types_meant_by(const std::string& word,
                                                 const kubeio::Discovery& discovery,
                                                 const std::optional<ResourceType>& expected) {
  if (const auto resource = kubeio::find_resource(discovery, word)) {
    return std::vector{resource->type};
  }
  std::vector<ResourceType> types;
  for (const auto& resource : kubeio::resources_in_category(discovery, kubeio::lower_case(word))) {
    if (kubeio::contains(resource.verbs, "list")) {
      types.push_back(resource.type);
    }
  }
  std::vector<std::string> failed = discovery.failed;
  std::erase_if(failed, [&](const std::string& api_version) {
    return expected && ResourceType{api_version}.group() != expected->group();
  });
  if (types.empty() && !failed.empty()) {
    return fail({.cause = fmt::format("{}, unless in {}, whose discovery fails",
                                      no_such_type_cause(word), kubeio::first_few(failed))});
  }
  return types;
}

std::string no_such_type_cause(const std::string& word) {
  return fmt::format("the server doesn't have a resource type \"{}\"", word);
}

std::string not_found_cause(const ResourceType& type, const std::string& name) {
  const std::string group = type.group();
  return fmt::format("{}{}{} \"{}\" not found", type.plural, group.empty() ? "" : ".", group, name);
}

}  // namespace core
