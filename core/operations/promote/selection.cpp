#include "core/operations/promote/selection.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "core/controllers/detector/claims.hpp"
#include "core/engine/cache/query.hpp"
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

/// The types that a kind or a category such as `all` stands for. Having none is a failure.
std::vector<ResourceType> types_named(Survey& survey, const std::string& word,
                                      bool may_be_category) {
  if (const auto resource = kubeio::find_resource(survey.member_apis, word)) {
    return {resource->type};
  }
  std::vector<ResourceType> types;
  for (const kubeio::ApiResource& resource :
       may_be_category ? kubeio::resources_in_category(survey.member_apis, word)
                       : std::vector<kubeio::ApiResource>()) {
    types.push_back(resource.type);
  }
  if (const auto& failed = survey.member_apis.failed; types.empty()) {
    survey.reads.failures.push_back(
        {.kind = failed.empty() ? ErrorKind::usage : ErrorKind::failed,
         .cluster = survey.cluster.name,
         .cause = fmt::format("the member serves no kind \"{}\"", word) +
                  (failed.empty() ? "" : "; discovery fails for " + kubeio::first_few(failed)),
         .next = hints::kubectl(survey.cluster.name, {"api-resources"})});
  }
  return types;
}

std::vector<ResourceType> requested_types(Survey& survey) {
  std::vector<ResourceType> types;
  for (const std::string& word : survey.request.kinds) {
    const auto named = types_named(survey, word, !survey.request.is_by_name());
    types.insert(types.end(), named.begin(), named.end());
  }
  return types;
}

/// Reads an object whose name the user has typed. Its absence is a failure.
std::optional<Object> get_named(Survey& survey, const ObjectRef& ref, const char* next) {
  const auto read = survey.view.get(survey.promotion.member, ref, ReadMode::once);
  if (read.is_absent()) {
    survey.reads.failures.push_back({.cluster = survey.cluster.name,
                                     .object = describe(ref),
                                     .cause = "the member has no such object",
                                     .next = next});
  }
  return survey.known(read);
}

/// Does not list an excluded kind, which the user may have no right to read.
std::vector<TypedObject> list_selected(Survey& survey, const std::vector<ResourceType>& types,
                                       const std::vector<ObjectRef>& excluded) {
  const PromoteRequest& request = survey.request;
  std::vector<TypedObject> found;
  std::vector<std::string> denied;
  for (const ResourceType& type : types) {
    if (is_excluded(excluded, type, "")) {
      continue;
    }
    const auto read = survey.view.list(
        survey.promotion.member,
        {.type = type, .ns = type.namespaced ? request.ns : "", .label_selector = request.selector},
        ReadMode::once);
    if (read.has_failed() && read.unknown().error.status == 403) {
      denied.push_back(kind_argument(type));
      continue;
    }
    for (const Object& object : survey.known(read).value_or(Objects())) {
      found.push_back({type, object});
    }
  }
  if (!denied.empty()) {
    survey.reads.failures.push_back(
        {.cluster = request.cluster,
         .cause = "these credentials may not list " + kubeio::first_few(denied),
         .next = "get that permission, or pass --exclude " + kubeio::join(denied, ",")});
  }
  return found;
}

}  // namespace

std::vector<TypedObject> select_on_member(Survey& survey, const std::vector<ObjectRef>& excluded) {
  const PromoteRequest& request = survey.request;
  const auto types =
      request.kinds.empty() ? every_namespaced_type(survey) : requested_types(survey);
  if (!request.is_by_name()) {
    return list_selected(survey, types, excluded);
  }
  std::vector<TypedObject> found;
  for (const ResourceType& type : types) {
    for (const std::string& name : request.names) {
      if (const auto object =
              get_named(survey, {type, type.namespaced ? request.ns : "", name},
                        type.namespaced ? "check the name, and the namespace in -n" : "")) {
        found.push_back({type, *object});
      }
    }
  }
  return found;
}

bool is_excluded(const std::vector<ObjectRef>& excluded, const ResourceType& type,
                 const std::string& name) {
  return std::any_of(excluded.begin(), excluded.end(), [&](const ObjectRef& ref) {
    return resource_key(ref.type) == resource_key(type) && (ref.name.empty() || ref.name == name);
  });
}

std::vector<ObjectRef> resolve_excluded(Survey& survey) {
  std::vector<ObjectRef> excluded;
  for (const std::string& word : survey.request.excluded) {
    const auto slash = word.find('/');
    const std::string name = slash == std::string::npos ? "" : word.substr(slash + 1);
    for (const ResourceType& type : types_named(survey, word.substr(0, slash), name.empty())) {
      excluded.push_back({type, type.namespaced ? survey.request.ns : "", name});
      if (!name.empty()) {
        // A mistyped name would promote the object that the user meant to leave out.
        get_named(survey, excluded.back(), "check the name in --exclude");
      }
    }
  }
  return excluded;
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
