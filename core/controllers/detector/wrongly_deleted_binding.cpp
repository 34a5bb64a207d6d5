#include "core/controllers/detector/wrongly_deleted_binding.hpp"

#include <algorithm>

#include "core/api/kinds.hpp"
#include "core/api/work.hpp"
#include "core/controllers/detector/binding_collector.hpp"
#include "core/controllers/detector/claims.hpp"
#include "core/engine/cache/query.hpp"
#include "core/engine/plan/events.hpp"
#include "core/engine/plan/steps.hpp"
#include "core/helper/find_template.hpp"
#include "core/helper/json_edit.hpp"
#include "core/helper/object_edit.hpp"
#include "core/helper/served_type.hpp"
#include "kubeio/base/text.hpp"

namespace core {
namespace {

std::vector<std::string> saved_binding_keys(const Object& work) {
  if (work.is_terminating() || work.annotation(k_saved_binding_annotation).empty()) {
    return {};
  }
  const auto ref = binding_named_by(work);
  return ref ? std::vector{object_key(ref->ns, ref->name)} : std::vector<std::string>();
}

const Index k_works_by_saved_binding{"works by saved binding", saved_binding_keys};

/// Saves the binding on each of its Works. Once every Work has it, removes Karmada's finalizers
/// from the binding.
Plan save_binding_on_works(const Binding& binding, const Objects& works) {
  Json saved = pick(binding.object.json(), {"spec"});
  saved["metadata"] = pick(at(binding.object.json(), "metadata"),
                           {"namespace", "name", "labels", "annotations", "finalizers"});
  set_annotation(saved, k_template_exists_annotation, "");
  const std::string text = kubeio::to_text(saved);
  const char* reason = "the template's next binding will adopt the Works";
  Plan plan;
  for (const Object& work : works) {
    if (work.annotation(k_saved_binding_annotation) != text) {
      plan.steps.push_back(steps::annotate(k_control_plane, kinds::k_work, work,
                                           k_saved_binding_annotation, text, reason));
    }
  }
  if (plan.steps.empty()) {
    plan.steps.push_back(steps::remove_finalizers(k_control_plane, binding.type(), binding.object,
                                                  {binding.finalizer(), k_dependencies_finalizer},
                                                  reason));
  }
  return plan;
}

/// Reads the CRD of the template's kind. Discovery may be out of date, so only the CRD tells which
/// versions are served.
Observed<Object> read_template_crd(View& view, const TemplateRef& resource) {
  const auto type =
      find_type(view, k_control_plane, resource.api_version, resource.kind, ReadMode::watch_all);
  if (!type.is_present()) {
    return type.is_unknown() ? Observed<Object>(type.unknown()) : Absent();
  }
  return view.get(k_control_plane, crd_ref(*type), ReadMode::watch);
}

/// Annotates a binding that was deleted by mistake, and keeps it terminating until a new binding
/// can be created for the template in one of the `served` versions.
Plan hold_wrongly_deleted_binding(View& view, const Binding& binding, const Objects& works,
                                  const Object& resource, const std::vector<std::string>& served) {
  const std::string why = "the binding's template still exists, and " +
                          binding.resource.api_version +
                          " was not served when the binding was deleted";
  if (binding.object.annotation(k_template_exists_annotation).empty()) {
    return {.steps = {steps::annotate(k_control_plane, binding.type(), binding.object,
                                      k_template_exists_annotation, "true", why)},
            .events = {binding_event(
                view, binding, {"CopyKept", "Kept the copies on the members: " + why, true})}};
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
  return save_binding_on_works(binding, works);
}

}  // namespace

std::optional<Plan> keep_works_if_wrongly_deleted(View& view, const Binding& binding,
                                                  const Objects& works) {
  const TemplateRef& resource = binding.resource;
  if (is_built_in(resource.api_version) || binding.object.meta().owners.empty() ||
      is_of_aggregated_api(binding)) {
    return std::nullopt;
  }
  const bool is_held = !binding.object.annotation(k_template_exists_annotation).empty();
  if (!binding.object.has_finalizer(binding.finalizer())) {
    return is_held ? std::optional(Plan()) : std::nullopt;
  }
  if (find_template(view, resource).is_absent()) {
    return std::nullopt;
  }
  const auto definition = read_template_crd(view, resource);
  if (!definition.is_present()) {
    return definition.is_unknown() ? std::optional(Plan::awaiting(definition.unknown()))
                                   : std::nullopt;
  }
  const auto served = served_versions(*definition);
  const bool is_ordinary_deletion = !is_held && kubeio::contains(served, resource.api_version);
  if (definition->is_terminating() || is_ordinary_deletion) {
    return std::nullopt;
  }
  if (served.empty()) {
    return Plan();
  }
  const ResourceType type{served.front(), resource.kind, definition->text("spec.names.plural"),
                          !resource.ns.empty()};
  const auto found = view.get(k_control_plane, {type, resource.ns, resource.name}, ReadMode::watch);
  if (found.is_unknown()) {
    return Plan::awaiting(found.unknown());
  }
  if (found.is_absent() || found->uid() != resource.uid || found->is_terminating()) {
    return std::nullopt;
  }
  return hold_wrongly_deleted_binding(view, binding, works, *found, served);
}

Observed<Object> saved_binding(View& view, const ObjectRef& ref) {
  const auto works = view.lookup(k_control_plane, {kinds::k_work}, k_works_by_saved_binding,
                                 object_key(ref.ns, ref.name));
  if (works.is_unknown()) {
    return works.unknown();
  }
  const Json saved =
      works->empty() ? Json() : annotation_json(works->front(), k_saved_binding_annotation);
  return saved.contains("spec") ? Observed<Object>(Object(saved)) : Absent();
}

Observed<Object> wrongly_deleted_binding(View& view, const ObjectRef& ref) {
  auto seen = view.get(k_control_plane, ref, ReadMode::watch_all);
  if (!seen.is_present()) {
    return seen.is_absent() ? saved_binding(view, ref) : seen;
  }
  return seen->is_terminating() && keep_works_if_wrongly_deleted(view, read_binding(*seen), {})
             ? seen
             : Absent();
}

}  // namespace core
