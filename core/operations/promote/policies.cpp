#include "core/operations/promote/policies.hpp"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "core/api/hash.hpp"
#include "core/api/policy.hpp"
#include "core/api/work_name.hpp"
#include "core/controllers/detector/claims.hpp"
#include "core/helper/json_edit.hpp"
#include "core/helper/object_edit.hpp"
#include "kubeio/base/text.hpp"
#include "kubeio/meta/validation.hpp"

namespace core {
namespace {

/// The name from Karmada's GeneratePolicyName, if that is a valid name.
std::string karmadactl_policy_name(const PromotedObject& object) {
  const ResourceType& type = object.type;
  std::string stem = kubeio::lower_case(object.live.name());
  std::replace(stem.begin(), stem.end(), ':', '.');
  const std::string name =
      stem + "-" +
      name_hash(fmt::format("{}{}{}, Kind={}", object.live.ns(), type.group().empty() ? "/" : "",
                            type.api_version, type.kind));
  return kubeio::is_subdomain(name) ? name : fallback_binding_ref(template_ref(object.live)).name;
}

/// Objects that are selected together share a policy, so that one edit moves them together. Each
/// selection has its own name, so that the printed policies of two selections do not replace each
/// other.
std::string policy_name_for(const PromoteRequest& request, const PromotedObject& object) {
  const bool is_enclosing = object.role == PromotedObject::Role::enclosing_namespace;
  if (!is_enclosing && !request.policy_name.empty()) {
    return request.policy_name;
  }
  if (is_enclosing || request.is_by_name()) {
    return karmadactl_policy_name(object);
  }
  const std::string selection = kubeio::join(request.kinds, ",") + " " + request.selector;
  return "promoted-from-" + request.cluster + (selection == " " ? "" : "-" + name_hash(selection));
}

Object policy_of_one(const PromoteRequest& request, const PromotedObject& object) {
  const ResourceType& type = object.type.namespaced ? kinds::k_policy : kinds::k_cluster_policy;
  Json json{{"apiVersion", type.api_version}, {"kind", type.kind}};
  json["metadata"]["name"] = policy_name_for(request, object);
  set_field(json["metadata"], "namespace", object.live.ns());
  set_annotation(json, k_promoted_from_annotation, request.cluster);
  Json& spec = json["spec"];
  spec["resourceSelectors"].push_back({{"apiVersion", object.type.api_version},
                                       {"kind", object.type.kind},
                                       {"name", object.live.name()}});
  spec["placement"]["clusterAffinity"]["clusterNames"].push_back(request.cluster);
  spec["conflictResolution"] = "Overwrite";
  spec["preserveResourcesOnDeletion"] = true;
  set_field(spec, "propagateDeps",
            request.with_dependencies && object.role != PromotedObject::Role::enclosing_namespace);
  return Object(std::move(json));
}

bool places_only_on(const Object& policy, const std::string& member) {
  const Placement placement = read_placement(at(policy.json(), "spec.placement"));
  return std::all_of(placement.affinities.begin(), placement.affinities.end(),
                     [&](const ClusterAffinity& affinity) {
                       return affinity.cluster_names == std::vector{member};
                     });
}

/// Whether a new policy that names the object would claim the template instead of `existing`.
bool yields_to_new_policy(const Object& existing, const PromotedObject& object) {
  const bool is_claimed = object.stored && has_claim(*object.stored);
  const bool is_of_same_type = existing.ns() == object.live.ns();
  return !is_claimed && match_of(existing, object.resource_template) != SelectorMatch::name &&
         (!is_of_same_type || integer_at(existing.json(), "spec.priority") <= 0);
}

Json with_selectors_of(const Object& policy, const Object& other) {
  const auto identity = [](const Json& selector) {
    return pick(selector, {"apiVersion", "kind", "name"});
  };
  Json json = policy.json();
  const auto present = items_at(policy.json(), "spec.resourceSelectors");
  std::set<Json> known;
  for (const Json* selector : present) {
    known.insert(identity(*selector));
  }
  for (const Json* selector : items_at(other.json(), "spec.resourceSelectors")) {
    if (!known.contains(identity(*selector))) {
      json["spec"]["resourceSelectors"].push_back(*selector);
    }
  }
  return json;
}

void add_to_policy(Survey& survey, PromotedObject& object) {
  const Object wanted = policy_of_one(survey.request, object);
  const auto stored = survey.get(k_control_plane, wanted.ref(policy_type(wanted)));
  object.policy = stored.value_or(wanted);
  if (const auto extended =
          stored ? extended_policy(*stored, wanted, survey.cluster.name) : Result<Json>();
      !extended) {
    survey.refusals.push_back(extended.error());
    survey.refusals.back().kind = ErrorKind::refused;
  }
  for (Object& policy : survey.promotion.policies) {
    if (policy.ns() == wanted.ns() && policy.name() == wanted.name()) {
      Json json = policy.json();
      json["spec"]["resourceSelectors"].push_back(
          at(wanted.json(), "spec.resourceSelectors").front());
      policy = Object(std::move(json));
      return;
    }
  }
  survey.promotion.policies.push_back(wanted);
}

}  // namespace

void choose_policy(Survey& survey, PromotedObject& object, bool may_follow_parent) {
  const PromoteRequest& request = survey.request;
  const auto existing =
      survey.known(policy_for(survey.view, object.stored.value_or(object.resource_template)));
  if (!existing) {
    object.follows_parent = may_follow_parent;
    if (!may_follow_parent && request.creates_policy) {
      add_to_policy(survey, object);
    }
    return;
  }
  const std::string name = describe(existing->ref(policy_type(*existing)));
  const bool can_win = request.creates_policy && yields_to_new_policy(*existing, object);
  const bool is_harmless = places_only_on(*existing, request.cluster);
  if (can_win && (is_harmless || !request.only_prints)) {
    object.is_contested = true;
    add_to_policy(survey, object);
  } else if (is_harmless) {
    object.policy = existing;
  } else if (can_win) {
    survey.refuse(object.ref(),
                  name +
                      " would claim its template and place it elsewhere, if the template were "
                      "applied before the printed policy",
                  "promote it without -o yaml first, and then print it");
  } else {
    survey.refuse(object.ref(),
                  fmt::format("{} would claim its template, and does not place it on {} alone",
                              name, request.cluster),
                  "change that policy so that it does not select the object");
  }
}

Result<Json> extended_policy(const Object& stored, const Object& wanted,
                             const std::string& member) {
  Json json = with_selectors_of(stored, wanted);
  const char* problem = nullptr;
  if (stored.is_terminating()) {
    problem = "is being deleted";
  } else if (!places_only_on(stored, member)) {
    problem = "has another placement";
  } else if (json != stored.json() && stored.annotation(k_promoted_from_annotation) != member) {
    problem = "selects other objects";
  }
  if (problem == nullptr) {
    return json;
  }
  return fail({.cluster = k_control_plane.cluster,
               .object = describe(stored.ref(policy_type(stored))),
               .cause = fmt::format("a policy of this name already exists, and {}", problem),
               .next = "choose another name with --policy-name"});
}

}  // namespace core
