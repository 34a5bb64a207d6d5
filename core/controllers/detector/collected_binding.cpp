#include "core/controllers/detector/collected_binding.hpp"

#include <algorithm>

#include "core/api/kinds.hpp"
#include "core/helper/served_type.hpp"
#include "core/placement/claims.hpp"
#include "core/runtime/events.hpp"
#include "core/runtime/steps.hpp"
#include "kubeio/text.hpp"

namespace core {
namespace {

/// Discovery may be out of date, so the versions come from the CRD itself.
Observed<Object> read_definition(View& view, const TemplateRef& resource) {
  auto type = view.type_of(k_hub, resource.api_version, resource.kind);
  if (type.is_absent()) {
    type = type_in_any_version(view, k_hub, resource.api_version, resource.kind, Keep::kind);
  }
  if (!type.is_present()) {
    return type.is_unknown() ? Observed<Object>(type.unknown()) : Absent();
  }
  return view.get(k_hub, {kinds::k_crd, "", type->plural + "." + type->group()}, Keep::current);
}

std::vector<std::string> served_versions(const Object& definition) {
  std::vector<std::string> versions;
  for (const Json* version : kubeio::items_at(definition.json(), "spec.versions")) {
    if (kubeio::flag_at(*version, "served")) {
      versions.push_back(definition.text("spec.group") + "/" + kubeio::text_at(*version, "name"));
    }
  }
  return versions;
}

Plan hold_collected(View& view, const Binding& binding, const Object& resource,
                    const std::vector<std::string>& served) {
  const std::string why = "its template exists, and " + binding.resource.api_version +
                          " was not served when the binding was deleted";
  if (binding.object.annotation(k_collected_annotation).empty()) {
    return {.steps = {steps::annotate(k_hub, binding.type(), binding.object, k_collected_annotation,
                                      "true", why)},
            .records = {record(binding.type(), binding.object,
                               {"CopyKept", "The copies stay: " + why, true}, view.now())}};
  }
  const auto policy = policy_for(view, resource);
  if (policy.is_unknown()) {
    return Plan::awaiting(policy.unknown());
  }
  const auto is_selected = [&](const std::string& version) {
    return policy.is_present() && selects_in_version(*policy, resource, version);
  };
  if (!kubeio::contains(served, binding.resource.api_version) &&
      std::none_of(served.begin(), served.end(), is_selected)) {
    return {};
  }
  return Plan::of(
      steps::remove_finalizers(k_hub, binding.type(), binding.object, {binding.finalizer()},
                               "the next binding of its template takes its Works over"));
}

}  // namespace

std::optional<Plan> keep_works_of_collected(View& view, const Binding& binding) {
  const TemplateRef& resource = binding.resource;
  if (is_built_in_group(ResourceType{resource.api_version}.group()) ||
      binding.object.meta().owners.empty()) {
    return std::nullopt;
  }
  const bool is_held = !binding.object.annotation(k_collected_annotation).empty();
  if (!binding.object.has_finalizer(binding.finalizer())) {
    return is_held ? std::optional(Plan()) : std::nullopt;
  }
  const auto definition = read_definition(view, resource);
  if (!definition.is_present()) {
    return definition.is_unknown() ? std::optional(Plan::awaiting(definition.unknown()))
                                   : std::nullopt;
  }
  const auto served = served_versions(*definition);
  if (definition->is_terminating() ||
      (!is_held && kubeio::contains(served, resource.api_version))) {
    return std::nullopt;
  }
  if (served.empty()) {
    return Plan();
  }
  const ResourceType type{served.front(), resource.kind, definition->text("spec.names.plural"),
                          !resource.ns.empty()};
  const auto found = view.get(k_hub, {type, resource.ns, resource.name}, Keep::current);
  if (found.is_unknown()) {
    return Plan::awaiting(found.unknown());
  }
  if (found.is_absent() || found->uid() != resource.uid || found->is_terminating()) {
    return std::nullopt;
  }
  return hold_collected(view, binding, *found, served);
}

}  // namespace core
