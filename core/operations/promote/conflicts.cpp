#include "core/operations/promote/conflicts.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "core/api/kinds.hpp"
#include "core/api/well_known_labels.hpp"
#include "core/api/work.hpp"
#include "core/controllers/binding/namespace_and_auth_works.hpp"
#include "core/helper/find_binding.hpp"
#include "core/helper/hints.hpp"
#include "core/operations/promote/resource_template.hpp"
#include "core/overrides/overrides.hpp"
#include "kubeio/base/text.hpp"
#include "kubeio/meta/selector.hpp"

namespace core {
namespace {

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
                "make that policy skip the object, or first make the change on the member");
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

Hint inspect_template(const PromotedObject& object) {
  return "look at that template: " +
         hints::kubectl(k_control_plane.cluster, "get", object.ref(), {"-o", "yaml"});
}

/// How the member can come to share another member's template.
Hint share_template(const PromotedObject& object, const std::string& member) {
  const auto policy = claiming_policy(*object.stored);
  if (!policy) {
    return inspect_template(object);
  }
  return fmt::format(
             "add {0} to the placement of the template's policy, which then overwrites on {0} "
             "every object that it selects: ",
             member) +
         hints::kubectl(k_control_plane.cluster, "edit", *policy);
}

/// Why the stored template is another member's, or an empty string.
std::string why_template_is_taken(Survey& survey, const Object& stored) {
  const std::string& member = survey.cluster.name;
  const std::string& origin = stored.annotation(k_promoted_from_annotation);
  const auto found = survey.known(find_binding(survey.view, template_ref(stored), ReadMode::once));
  const auto others = found && found->object ? other_destinations(*found->object, member)
                                             : std::vector<std::string>();
  if (!others.empty()) {
    return "is propagated to " + kubeio::first_few(others);
  }
  return origin.empty() || origin == member ? "" : "was promoted from " + origin;
}

/// The template as the overrides would send it to the member.
Object as_overridden(Survey& survey, const Object& stored) {
  const auto policies = survey.known(read_overrides(survey.view, stored.ns()));
  Json json = stored.json();
  return policies && apply_overrides(json, *policies, survey.cluster) ? Object(json) : stored;
}

void refuse_for_template(Survey& survey, const PromotedObject& object, const std::string& state,
                         Hint next) {
  survey.refuse(object.ref(),
                "the control plane already has a template of this name, which " + state,
                std::move(next));
}

}  // namespace

bool check_stored_template(Survey& survey, const PromotedObject& object) {
  if (!object.stored) {
    return true;
  }
  const Object& stored = *object.stored;
  const std::string& member = survey.cluster.name;
  const std::string taken = why_template_is_taken(survey, stored);
  const auto paths = template_differences(object.resource_template,
                                          taken.empty() ? stored : as_overridden(survey, stored));
  const std::string differs = "differs in " + kubeio::first_few(paths);
  if (stored.is_terminating()) {
    refuse_for_template(survey, object, "is being deleted", inspect_template(object));
  } else if (is_kind(stored, kinds::k_namespace) && is_auto_propagated(stored)) {
    refuse_for_template(survey, object, "is propagated to every member",
                        "promote the objects in the namespace, which need no other Namespace");
  } else if (!taken.empty() && paths.empty()) {
    refuse_for_template(survey, object, taken + " and would not change the object",
                        share_template(object, member));
  } else if (!taken.empty()) {
    refuse_for_template(survey, object, taken + " and " + differs,
                        "keep these fields with an OverridePolicy for " + member + ", and then " +
                            share_template(object, member));
  } else if (paths.empty()) {
    return true;
  } else if (stored.annotation(k_promoted_from_annotation) == member && !has_claim(stored) &&
             object.type.namespaced) {
    survey.refusals.push_back(
        {ErrorKind::refused, k_control_plane.cluster, describe(object.ref()),
         fmt::format("this template is from an earlier promotion, and the object on {} now {}",
                     member, differs),
         "delete that template, which no policy has claimed: " +
             hints::kubectl(k_control_plane.cluster, "delete", object.ref())});
  } else {
    refuse_for_template(survey, object, differs, inspect_template(object));
  }
  return false;
}

void check_conflict_resolution(Survey& survey, const PromotedObject& object) {
  if (!object.stored) {
    return;
  }
  const std::string& resolution = object.stored->annotation(k_conflict_annotation);
  const bool policy_aborts =
      object.policy && object.policy->text("spec.conflictResolution") != "Overwrite";
  if (resolution == "abort" || (resolution != "overwrite" && policy_aborts)) {
    refuse_for_template(
        survey, object, "is the same, but may not take over an existing object",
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
