#include "core/controllers/detector/template_controller.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "core/api/binding.hpp"
#include "core/api/hash.hpp"
#include "core/api/kinds.hpp"
#include "core/api/policy.hpp"
#include "core/controllers/detector/admission.hpp"
#include "core/controllers/detector/binding_collector.hpp"
#include "core/controllers/detector/claims.hpp"
#include "core/controllers/detector/wrongly_deleted_binding.hpp"
#include "core/engine/plan/events.hpp"
#include "core/engine/plan/steps.hpp"
#include "core/helper/find_binding.hpp"
#include "core/helper/json_edit.hpp"
#include "core/helper/object_edit.hpp"
#include "core/helper/policy_schema.hpp"
#include "core/helper/rbac.hpp"
#include "core/helper/served_type.hpp"
#include "core/interpreter/interpreter.hpp"
#include "core/interpreter/removed_scripts.hpp"

namespace core {
namespace {

/// On a binding whose policy has `activationPreference: Lazy`: the `fingerprint` of the template at
/// the last reconcile.
constexpr const char* k_fingerprint_annotation = "musterctl.karmada.io/template-fingerprint";
/// Karmada sets this label on a template that a MultiClusterService propagates.
constexpr const char* k_claimed_by_label = "resourcetemplate.karmada.io/claimed-by";

const ResourceType k_priority_class{"scheduling.k8s.io/v1", "PriorityClass", "priorityclasses",
                                    false};

/// A hash of the template that changes when a user edits the template, but not when Karmada writes
/// its status or Karmada's own labels and annotations.
std::string fingerprint(const Object& resource_template) {
  Json content = resource_template.json();
  content.erase("status");
  content.erase("metadata");
  std::string text = kubeio::to_text(content);
  for (const char* path : {"metadata.labels", "metadata.annotations"}) {
    for (const auto& [key, value] : kubeio::map_at(resource_template.json(), path)) {
      if (key.find(".karmada.io") == std::string::npos) {
        text += fmt::format("\n{}={}", key, value);
      }
    }
  }
  // The hash of a Secret is shortened, so that it cannot confirm a guess at the Secret's data.
  const bool is_secret = resource_template.text("kind") == kinds::k_secret.kind;
  return fmt::format("{:x}", is_secret ? fnv1a(text) >> 20U : fnv1a(text));
}

/// Points the binding's owner reference and `spec.resource` at the template.
void bind_to(Json& binding, const Object& resource_template) {
  Json identity = {{"apiVersion", resource_template.text("apiVersion")},
                   {"kind", resource_template.text("kind")},
                   {"name", resource_template.name()},
                   {"uid", resource_template.uid()}};
  binding["metadata"]["ownerReferences"] = controlled_by(resource_template);
  set_field(identity, "namespace", resource_template.ns());
  identity["resourceVersion"] = resource_template.meta().resource_version;
  set_field(binding["spec"], "resource", identity);
}

/// Whether the binding belongs to an earlier template with the same name.
bool has_other_owner(const Object& binding, const Object& resource_template) {
  const auto& owners = binding.meta().owners;
  return !owners.empty() && std::none_of(owners.begin(), owners.end(), [&](const auto& owner) {
    return owner.uid == resource_template.uid();
  });
}

/// A template, the policy that has claimed it, and its binding if it has one.
struct BindingInputs {
  const ResourceType& type;
  const Object& resource;
  const Object& policy;
  const ObjectRef& binding_key;
  const Object* binding = nullptr;
};

Plan warning(View& view, const BindingInputs& inputs, const char* reason, std::string message) {
  return {.events = {event_step(inputs.type, inputs.resource, {reason, std::move(message), true},
                                view.now())}};
}

/// Whether a Lazy policy must not take effect yet, because the template has not changed.
bool awaits_lazy_activation(const BindingInputs& inputs, std::int64_t replicas) {
  if (inputs.binding == nullptr) {
    return inputs.resource.meta().created < inputs.policy.meta().created;
  }
  const std::string last = inputs.binding->annotation(k_fingerprint_annotation);
  return last.empty() ? replicas == integer_at(inputs.binding->json(), "spec.replicas")
                      : last == fingerprint(inputs.resource);
}

void copy_policy(Json& spec, const Object& policy) {
  const Json& wanted = at(policy.json(), "spec");
  for (const char* key :
       {"placement", "propagateDeps", "schedulerName", "failover", "conflictResolution"}) {
    set_field(spec, key, at(wanted, key));
  }
  spec.erase("preserveResourcesOnDeletion");
  copy_at(spec, wanted, "", "preserveResourcesOnDeletion");
  // `suspension.scheduling` does not come from the policy. Another component, such as a queueing
  // system, sets it on the binding, so its value is kept.
  Json suspension = at(wanted, "suspension");
  copy_at(suspension, at(spec, "suspension"), "", "scheduling");
  set_field(spec, "suspension", suspension);
}

/// Sets `schedulePriority` in the binding's spec from the policy's PriorityClass, and returns
/// `nullopt`. If the PriorityClass is missing or unread, returns the plan to follow instead.
std::optional<Plan> copy_priority(View& view, const BindingInputs& inputs, Json& spec) {
  const std::string name = inputs.policy.text("spec.schedulePriority.priorityClassName");
  if (name.empty()) {
    spec.erase("schedulePriority");
    return std::nullopt;
  }
  const auto priority =
      view.get(k_control_plane, {k_priority_class, "", name}, ReadMode::watch_all);
  if (priority.is_unknown()) {
    return Plan::awaiting(priority.unknown());
  }
  if (priority.is_absent()) {
    return warning(view, inputs, "ApplyPolicyFailed", "there is no PriorityClass " + name);
  }
  spec["schedulePriority"] = {{"priority", integer_at(priority->json(), "value")}};
  return std::nullopt;
}

/// Creates the binding, or updates it if it differs from `wanted`.
Plan create_or_update_binding(const BindingInputs& inputs, Json wanted) {
  const std::string reason =
      describe(inputs.policy.ref(policy_type(inputs.policy))) + " selects its template";
  if (inputs.binding == nullptr) {
    return Plan::of(steps::create(k_control_plane, inputs.binding_key.type, wanted, reason));
  }
  // Works are built from the template itself, so a new `spec.resource.resourceVersion` alone is no
  // reason to update the binding.
  wanted["spec"]["resource"]["resourceVersion"] =
      inputs.binding->text("spec.resource.resourceVersion");
  if (patch_if_changed(inputs.binding_key.type, *inputs.binding, wanted, reason).steps.empty()) {
    return {};
  }
  bind_to(wanted, inputs.resource);
  return patch_if_changed(inputs.binding_key.type, *inputs.binding, wanted, reason);
}

/// The replicas and replica requirements for the binding, from the template. While the kind's
/// `GetReplicas` or `ReviseReplica` script is removed, the binding keeps its current values. The
/// result is absent for a kind that has no replicas.
Observed<Replicas> replicas_to_bind(View& view, const BindingInputs& inputs,
                                    const Interpreter& interpreter) {
  const bool is_script_removed = interpreter.has_removed_script(scripts::k_get_replicas) ||
                                 interpreter.has_removed_script(scripts::k_revise_replica);
  if (inputs.binding == nullptr || !is_script_removed) {
    return replicas_of(view, inputs.resource);
  }
  const Json& spec = at(inputs.binding->json(), "spec");
  const Json& needs = at(spec, "replicaRequirements");
  return Replicas{integer_at(spec, "replicas"),
                  needs.is_null() ? std::nullopt : std::optional(Object(needs))};
}

Plan ensure_binding(View& view, const BindingInputs& inputs) {
  const Object before = inputs.binding != nullptr ? *inputs.binding : Object();
  const auto start =
      inputs.binding != nullptr ? before : new_binding(view, inputs.resource, inputs.binding_key);
  if (start.is_unknown()) {
    return Plan::awaiting(start.unknown());
  }
  const auto interpreter = interpreter_for(view, inputs.type.api_version, inputs.type.kind);
  const auto replicas =
      interpreter.is_unknown()
          ? interpreter.unknown()
          : replicas_to_bind(view, inputs, with_removed_scripts(*interpreter, before));
  if (replicas.is_unknown()) {
    return await_interpreter(view, inputs.type, inputs.resource, replicas.unknown());
  }
  const Replicas no_replicas{};
  const Replicas& counted = replicas.is_present() ? *replicas : no_replicas;
  Json wanted = start->json();
  bind_to(wanted, inputs.resource);
  set_annotation(wanted, k_scripts_annotation, scripts_for_binding(*interpreter, before));
  mark_aggregated_api(view, inputs.type, wanted);
  const bool is_lazy = inputs.policy.text("spec.activationPreference") == "Lazy";
  set_annotation(wanted, k_fingerprint_annotation, is_lazy ? fingerprint(inputs.resource) : "");
  if (!is_lazy || !awaits_lazy_activation(inputs, counted.count)) {
    set_claim(wanted, &inputs.policy);
    Json& spec = wanted["spec"];
    copy_policy(spec, inputs.policy);
    set_field(spec, "replicas", counted.count);
    set_field(spec, "replicaRequirements",
              counted.requirements ? counted.requirements->json() : Json());
    if (auto obstacle = copy_priority(view, inputs, spec)) {
      return *obstacle;
    }
  }
  Plan plan = create_or_update_binding(inputs, std::move(wanted));
  const auto last = plan.steps.empty()
                        ? std::nullopt
                        : view.last_write_result(k_control_plane, inputs.binding_key);
  if (last && !last->result) {
    plan.merge(warning(
        view, inputs, "ApplyPolicyFailed",
        "the control plane rejected the template's binding: " + last->result.error().cause));
  }
  return plan;
}

/// If the policy cannot be applied to the template now, returns the plan to follow instead.
std::optional<Plan> find_obstacle(View& view, const BindingInputs& inputs) {
  const Object& policy = inputs.policy;
  // The policy controller reports an invalid policy, so no Event is needed here.
  if (match_of(policy, inputs.resource) == SelectorMatch::none ||
      !validate_policy(policy).empty()) {
    return Plan();
  }
  std::string why = why_unsupported(policy);
  if (why.empty() && inputs.binding != nullptr) {
    why = why_unsupported(*inputs.binding);
  }
  if (!why.empty()) {
    return warning(view, inputs, k_unsupported, "the template's binding is left as it is: " + why);
  }
  if (with_policy_defaults(policy).json() != policy.json()) {
    return Plan();
  }
  for (const std::string& name : kubeio::texts_at(policy.json(), "spec.dependentOverrides")) {
    const ObjectRef ref{policy.ns().empty() ? kinds::k_cluster_override : kinds::k_override,
                        policy.ns(), name};
    const auto override_policy = view.get(k_control_plane, ref, ReadMode::watch_all);
    if (override_policy.is_unknown()) {
      return Plan::awaiting(override_policy.unknown());
    }
    if (override_policy.is_absent()) {
      return warning(
          view, inputs, "ApplyPolicyFailed",
          "the policy is not applied until this entry of its dependentOverrides exists: " +
              describe(ref));
    }
  }
  return std::nullopt;
}

/// Whether the controller of this API version is the one to write the binding. A policy may select
/// one template in several versions, and each version has its own controller. The binding keeps its
/// version while that version is selected and served, and otherwise takes the first version that
/// is.
Required<bool> is_version_to_bind(View& view, const BindingInputs& inputs) {
  std::vector<std::string> versions;
  if (inputs.binding != nullptr) {
    versions.push_back(inputs.binding->text("spec.resource.apiVersion"));
  }
  for (const Json* selector : items_at(inputs.policy.json(), "spec.resourceSelectors")) {
    versions.push_back(text_at(*selector, "apiVersion"));
  }
  for (const std::string& version : versions) {
    if (version == inputs.type.api_version) {
      break;
    }
    if (selects_in_version(inputs.policy, inputs.resource, version)) {
      if (const auto type = view.type_of(k_control_plane, version, inputs.type.kind);
          !type.is_absent()) {
        return type.is_unknown() ? Required<bool>(type.unknown()) : false;
      }
    }
  }
  return true;
}

/// Whether the kind's CRD has been recreated with another plural or scope, which makes `type` out
/// of date.
bool is_redefined(View& view, const ResourceType& type) {
  if (is_built_in(type.api_version)) {
    return false;
  }
  const auto served = view.type_of(k_control_plane, type.api_version, type.kind);
  return served.is_present() &&
         (served->plural != type.plural || served->namespaced != type.namespaced);
}

/// Writes the claim of `policy` on a template or a binding, or removes the claim if `policy` is
/// null.
Plan claim(const ResourceType& type, const Object& object, const Object* policy) {
  Json claimed = {{"metadata", at(object.json(), "metadata")}};
  const Object before(claimed);
  set_claim(claimed, policy);
  return patch_if_changed(type, before, claimed,
                          policy != nullptr
                              ? describe(policy->ref(policy_type(*policy))) + " selects it"
                              : "no policy selects it");
}

Plan reconcile_template(View& view, const ObjectRef& ref) {
  if (is_redefined(view, ref.type)) {
    return {};
  }
  const auto resource = view.get(k_control_plane, ref, ReadMode::watch_all);
  if (!resource.is_present()) {
    return resource.is_unknown() ? Plan::awaiting(resource.unknown()) : Plan();
  }
  const bool is_skipped =
      !is_propagated_namespace(ref.ns) || !resource->label(k_claimed_by_label).empty();
  const auto policy = is_skipped ? Absent() : policy_for(view, *resource);
  const auto found = find_binding(view, template_ref(*resource), ReadMode::watch_all);
  if (const Unknown* unknown = first_unknown(policy, found)) {
    return Plan::awaiting(*unknown);
  }
  const auto& [binding_key, binding] = *found;
  const Object* own_binding =
      binding && !has_other_owner(*binding, *resource) ? &*binding : nullptr;
  if (policy.is_absent()) {
    // Remove the binding's claim first. A terminating policy keeps its finalizer only while the
    // template carries its claim.
    Plan plan = own_binding != nullptr ? claim(binding_key.type, *own_binding, nullptr) : Plan();
    return plan.steps.empty() ? claim(ref.type, *resource, nullptr) : plan;
  }
  const BindingInputs inputs{ref.type, *resource, *policy, binding_key, own_binding};
  if (auto obstacle = find_obstacle(view, inputs)) {
    // The new policy cannot be applied yet. Remove the old policy's claim anyway, because the old
    // policy may be waiting for that to finish its deletion.
    const auto holder = claiming_policy(*resource);
    const bool is_stale = holder && *holder != policy->ref(policy_type(*policy));
    return is_stale ? obstacle->merge(claim(ref.type, *resource, nullptr)) : *obstacle;
  }
  if (Plan plan = claim(ref.type, *resource, &*policy); !plan.steps.empty()) {
    return plan;
  }
  const bool is_name_taken = binding && (own_binding == nullptr || binding->is_terminating());
  if (resource->is_terminating() || is_name_taken) {
    return {};
  }
  const auto is_bound_here = is_version_to_bind(view, inputs);
  if (is_bound_here.is_unknown()) {
    return Plan::awaiting(is_bound_here.unknown());
  }
  return *is_bound_here ? ensure_binding(view, inputs) : Plan();
}

}  // namespace

Controller template_controller(const ResourceType& type) {
  return {.name = fmt::format("templates {} {} ({}{})", type.api_version, type.kind, type.plural,
                              type.namespaced ? "" : ", cluster-scoped"),
          .endpoint = k_control_plane,
          .query = {.type = type},
          .reconcile = reconcile_template};
}

Required<Object> new_binding(View& view, const Object& resource_template, const ObjectRef& ref) {
  const auto saved =
      is_built_in(resource_template.text("apiVersion")) ? Absent() : saved_binding(view, ref);
  if (saved.is_unknown()) {
    return saved.unknown();
  }
  Json json = {{"metadata", {{"name", ref.name}}}};
  if (saved.is_present() && saved->text("spec.resource.uid") == resource_template.uid()) {
    json = saved->json();
  } else {
    set_field(json["metadata"], "namespace", ref.ns);
    const Binding binding{.object = Object(json)};
    // A template has only one binding, so the template's UID serves as the binding's permanent ID.
    // A retried creation then has the same ID.
    set_label(json, binding.id_label(), resource_template.uid());
    set_finalizer(json, binding.finalizer(), true);
  }
  bind_to(json, resource_template);
  return Object(std::move(json));
}

Plan await_interpreter(View& view, const ResourceType& type, const Object& about,
                       const Unknown& unknown) {
  const bool is_unsupported = unknown.error.reason == k_unsupported;
  Plan plan = is_unsupported ? Plan() : Plan::awaiting(unknown);
  if (!unknown.pending) {
    const Event event{is_unsupported ? k_unsupported : "InterpretFailed",
                      "left as it is: " + unknown.error.cause, true};
    plan.events.push_back(event_step(type, about, event, view.now()));
  }
  return plan;
}

}  // namespace core
