#include "core/operations/promote/conflicts.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "core/api/kinds.hpp"
#include "core/api/well_known_labels.hpp"
#include "core/api/work.hpp"
#include "core/controllers/binding/namespace_and_auth_works.hpp"
#include "core/helper/find_binding.hpp"
#include "core/helper/hints.hpp"
#include "core/helper/object_edit.hpp"
#include "core/helper/served_type.hpp"
#include "core/interpreter/kind_interpreter.hpp"
#include "core/operations/promote/resource_template.hpp"
#include "core/overrides/overrides.hpp"
#include "kubeio/base/text.hpp"
#include "kubeio/meta/resource_names.hpp"
#include "kubeio/meta/selector.hpp"

namespace core {
namespace {

std::optional<Object> autoscaler_of(Survey& survey, const PromotedObject& object) {
  const ResourceType& type = object.type;
  const bool may_scale = type.group() == "apps" || type.kind == "ReplicationController" ||
                         !is_built_in(type.api_version);
  const auto autoscalers =
      kubeio::find_resource(survey.member_apis, "horizontalpodautoscalers.autoscaling");
  if (!may_scale || !type.namespaced || !autoscalers) {
    return std::nullopt;
  }
  for (const Object& autoscaler :
       survey.list(survey.promotion.member, {autoscalers->type, object.live.ns()})) {
    if (autoscaler.text("spec.scaleTargetRef.kind") == type.kind &&
        autoscaler.text("spec.scaleTargetRef.name") == object.live.name()) {
      return autoscaler;
    }
  }
  return std::nullopt;
}

std::vector<std::string> other_destinations(const Object& binding, const std::string& member) {
  return target_names(read_binding(binding).destinations(), {{member}});
}

void check_overrides(Survey& survey, const PromotedObject& object) {
  const auto policies = survey.known(read_overrides(survey.view, object.live.ns()));
  if (!policies) {
    return;
  }
  const Object original = object.stored.value_or(object.resource_template);
  Json overridden = original.json();
  const auto applied = apply_overrides(overridden, *policies, survey.cluster);
  if (applied && overridden == original.json()) {
    return;
  }
  std::vector<std::string> names;
  for (const auto& [annotation, text] : applied.value_or(StringMap())) {
    const Json record = kubeio::parse_json(text).value_or(Json());
    for (const Json* item : items_at(record, "")) {
      names.push_back(text_at(*item, "policyName"));
    }
  }
  survey.refuse(object.ref(),
                applied ? fmt::format("an override policy ({}) would change it on the member",
                                      kubeio::first_few(names))
                        : "an override policy would fail on it: " + applied.error().cause,
                "exclude the object from that policy, or first make the change on the member");
}

bool lists_dependency(const Object& parent, const Object& object) {
  const Json listed =
      kubeio::parse_json(parent.annotation(k_dependencies_annotation)).value_or(Json());
  const auto entries = items_at(listed, "");
  return std::any_of(entries.begin(), entries.end(), [&](const Json* entry) {
    const auto selector = kubeio::read_selector(at(*entry, "labelSelector"));
    const std::string& name = text_at(*entry, "name");
    return text_at(*entry, "kind") == object.text("kind") &&
           (name.empty() ? selector && selector->matches(object.meta().labels)
                         : name == object.name());
  });
}

void check_dependents(Survey& survey, const PromotedObject& object) {
  for (const Object& parent : survey.list(k_control_plane, {kinds::k_binding, object.live.ns()})) {
    if (!kubeio::flag_at(parent.json(), "spec.propagateDeps") ||
        !lists_dependency(parent, object.resource_template)) {
      continue;
    }
    if (const auto others = other_destinations(parent, survey.cluster.name); !others.empty()) {
      survey.refuse(
          object.ref(),
          fmt::format("{} depends on it, so Karmada would propagate it to {} too",
                      describe_template(read_binding(parent).resource), kubeio::first_few(others)),
          "if every member should have the same object, create its template yourself");
    }
  }
}

std::vector<std::int64_t> node_ports_of(const Object& service) {
  std::vector ports{integer_at(service.json(), "spec.healthCheckNodePort")};
  for (const Json* port : items_at(service.json(), "spec.ports")) {
    ports.push_back(integer_at(*port, "nodePort"));
  }
  std::erase(ports, 0);
  return ports;
}

void check_node_ports(Survey& survey, const PromotedObject& object) {
  const auto ports = node_ports_of(object.resource_template);
  if (object.type.api_version != "v1" || ports.empty() || object.stored) {
    return;
  }
  const auto services = survey.view.list(k_control_plane, {object.type}, ReadMode::once);
  if (services.has_failed() && kubeio::is_denied(services.unknown().error)) {
    return;  // The control plane then rejects the template instead.
  }
  for (const Object& service : survey.known(services).value_or(Objects())) {
    const auto taken = node_ports_of(service);
    const auto port = std::find_first_of(ports.begin(), ports.end(), taken.begin(), taken.end());
    if (port != ports.end() && service.ref(object.type) != object.ref()) {
      survey.refuse(object.ref(),
                    fmt::format("its template needs the nodePort {}, which {} has on the control "
                                "plane",
                                *port, describe_manifest(service)),
                    "give one of the two Services another nodePort");
    }
  }
}

/// Why the stored template is not this member's to take, or an empty string.
std::string why_template_is_taken(Survey& survey, const Object& stored) {
  const std::string& member = survey.cluster.name;
  const std::string& origin = stored.annotation(k_promoted_from_annotation);
  const auto found = survey.known(find_binding(survey.view, template_ref(stored), ReadMode::once));
  const auto others = found && found->object ? other_destinations(*found->object, member)
                                             : std::vector<std::string>();
  if (stored.is_terminating()) {
    return "is being deleted";
  }
  if (is_kind(stored, kinds::k_namespace) && is_auto_propagated(stored)) {
    return "is propagated to every member; the objects in the namespace can be promoted as it is";
  }
  if (!others.empty()) {
    return "is propagated to " + kubeio::first_few(others);
  }
  return origin.empty() || origin == member ? "" : "was promoted from " + origin;
}

}  // namespace

void protect_autoscaling(Survey& survey, PromotedObject& object) {
  const auto autoscaler = autoscaler_of(survey, object);
  if (!autoscaler) {
    return;
  }
  if (object.type == kinds::k_deployment) {
    Json json = object.resource_template.json();
    set_label(json, k_retain_replicas_label, "true");
    object.resource_template = Object(std::move(json));
    return;
  }
  const auto interpreter =
      survey.known(interpreter_for(survey.view, object.type.api_version, object.type.kind));
  if (interpreter && !kubeio::contains(interpreter->scripts, scripts::k_retain)) {
    survey.refuse(object.ref(),
                  fmt::format("HorizontalPodAutoscaler {} scales it, and Karmada would revert "
                              "each change of its replicas",
                              autoscaler->name()),
                  "create a ResourceInterpreterCustomization whose retention script keeps the "
                  "replicas of a " +
                      object.type.kind);
  }
}

void check_stored_template(Survey& survey, const PromotedObject& object) {
  if (!object.stored) {
    return;
  }
  const Object& stored = *object.stored;
  const std::string start = "the control plane already has a template of this name, which ";
  const Hint inspect = "look at that template: " +
                       hints::kubectl(k_control_plane.cluster, "get", object.ref(), {"-o", "yaml"});
  const std::string& resolution = stored.annotation(k_conflict_annotation);
  const bool policy_aborts =
      object.policy && object.policy->text("spec.conflictResolution") != "Overwrite";
  if (const std::string why = why_template_is_taken(survey, stored); !why.empty()) {
    survey.refuse(object.ref(), start + why, inspect);
  } else if (const auto paths = template_differences(object.resource_template, stored);
             !paths.empty()) {
    survey.refuse(object.ref(), start + "differs in " + kubeio::first_few(paths), inspect);
  } else if (resolution == "abort" || (resolution != "overwrite" && policy_aborts)) {
    survey.refuse(
        object.ref(), start + "is the same, but may not take over an existing object",
        "allow that: " +
            hints::kubectl(k_control_plane.cluster, "annotate", object.ref(),
                           {"--overwrite", std::string(k_conflict_annotation) + "=overwrite"}));
  }
}

void check_side_effects(Survey& survey, const PromotedObject& object) {
  check_overrides(survey, object);
  check_node_ports(survey, object);
  if (object.type.namespaced) {
    check_dependents(survey, object);
  }
}

void check_schedulable(Survey& survey) {
  const Cluster& cluster = survey.cluster;
  std::string problem;
  for (const Taint& taint : cluster.taints) {
    // A member that has just become Ready keeps its health taint for a moment.
    if (taint.effect != "PreferNoSchedule" && !taint.is_for_health()) {
      problem = fmt::format("has the taint {}:{}", taint.key, taint.effect);
    }
  }
  if (cluster.object.is_terminating() || !cluster.is_ready()) {
    problem = cluster.object.is_terminating() ? "is being detached" : "is not Ready";
  }
  if (!problem.empty()) {
    survey.refusals.push_back(
        {.kind = ErrorKind::refused,
         .cluster = cluster.name,
         .cause = "the member " + problem + ", so Karmada would not take its objects over",
         .next = "promote once the member is Ready and has no such taint"});
  }
}

}  // namespace core
