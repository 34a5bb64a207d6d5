#include "core/operations/promote/selection.hpp"

#include <fmt/format.h>

#include "core/controllers/detector/claims.hpp"
#include "core/helper/hints.hpp"
#include "kubeio/base/text.hpp"
#include "kubeio/meta/resource_names.hpp"
#include "kubeio/meta/selector.hpp"

namespace core {
namespace {

std::vector<ResourceType> every_namespaced_type(Survey& survey) {
  // The metrics APIs often fail, and store no objects.
  std::vector<std::string> failed = survey.member_apis.failed;
  std::erase_if(failed, [](const std::string& version) {
    return ResourceType{version}.group().ends_with("metrics.k8s.io");
  });
  if (!failed.empty() || survey.member_apis.resources.empty()) {
    survey.reads.failures.push_back(
        {.cluster = survey.cluster.name,
         .cause = "the namespace cannot be listed in full, because API discovery fails" +
                  (failed.empty() ? "" : " for " + kubeio::first_few(failed)),
         .next = "repair the member's APIs, or name the kinds to promote"});
  }
  std::vector<ResourceType> types;
  for (const kubeio::ApiResource& resource : survey.member_apis.resources) {
    if (resource.preferred && resource.type.namespaced && is_propagated_type(resource.type) &&
        kubeio::contains(resource.verbs, "list") && kubeio::contains(resource.verbs, "create")) {
      types.push_back(resource.type);
    }
  }
  return types;
}

std::vector<ResourceType> requested_types(Survey& survey) {
  std::vector<ResourceType> types;
  for (const std::string& word : survey.request.kinds) {
    if (const auto resource = kubeio::find_resource(survey.member_apis, word)) {
      types.push_back(resource->type);
      continue;
    }
    const auto category = survey.request.is_by_name()
                              ? std::vector<kubeio::ApiResource>()
                              : kubeio::resources_in_category(survey.member_apis, word);
    for (const kubeio::ApiResource& resource : category) {
      types.push_back(resource.type);
    }
    if (const auto& failed = survey.member_apis.failed; category.empty()) {
      survey.reads.failures.push_back(
          {.kind = failed.empty() ? ErrorKind::usage : ErrorKind::failed,
           .cluster = survey.cluster.name,
           .cause = fmt::format("the member serves no kind \"{}\"", word) +
                    (failed.empty() ? "" : "; discovery fails for " + kubeio::first_few(failed)),
           .next = hints::kubectl(survey.cluster.name, {"api-resources"})});
    }
  }
  return types;
}

}  // namespace

std::vector<TypedObject> select_on_member(Survey& survey) {
  const PromoteRequest& request = survey.request;
  const Endpoint& member = survey.promotion.member;
  std::vector<TypedObject> found;
  for (const ResourceType& type :
       request.kinds.empty() ? every_namespaced_type(survey) : requested_types(survey)) {
    const std::string ns = type.namespaced ? request.ns : "";
    for (const Object& object :
         request.is_by_name()
             ? Objects()
             : survey.list(member, {.type = type, .ns = ns, .label_selector = request.selector})) {
      found.push_back({type, object});
    }
    for (const std::string& name : request.names) {
      const ObjectRef ref{type, ns, name};
      const auto read = survey.view.get(member, ref, ReadMode::once);
      if (const auto object = survey.known(read)) {
        found.push_back({type, *object});
      } else if (read.is_absent()) {
        survey.reads.failures.push_back(
            {.cluster = request.cluster,
             .object = describe(ref),
             .cause = "the member has no such object",
             .next = type.namespaced ? "check the name, and the namespace in -n" : ""});
      }
    }
  }
  return found;
}

std::vector<TypedObject> resolve_dependency(Survey& survey, const Endpoint& endpoint,
                                            const Dependency& dependency) {
  const auto type =
      survey.known(survey.view.type_of(endpoint, dependency.api_version, dependency.kind));
  if (!type || (type->namespaced && dependency.ns.empty())) {
    return {};
  }
  const std::string ns = type->namespaced ? dependency.ns : "";
  std::vector<TypedObject> found;
  if (!dependency.name.empty()) {
    if (const auto object = survey.get(endpoint, {*type, ns, dependency.name})) {
      found.push_back({*type, *object});
    }
    return found;
  }
  const auto selector = kubeio::read_selector(dependency.selector.value_or(Object()).json());
  for (const Object& object : survey.list(endpoint, {*type, ns})) {
    if (dependency.selector && selector && selector->matches(object.meta().labels)) {
      found.push_back({*type, object});
    }
  }
  return found;
}

}  // namespace core
