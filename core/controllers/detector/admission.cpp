#include "core/controllers/detector/admission.hpp"

#include <algorithm>
#include <set>

#include "core/api/binding.hpp"
#include "core/api/policy.hpp"
#include "core/helper/object_edit.hpp"
#include "core/helper/policy_schema.hpp"
#include "kubeio/meta/validation.hpp"

namespace core {
namespace {

using kubeio::flag_at;
using kubeio::has;

constexpr int k_application_toleration_seconds = 300;
constexpr int k_application_grace_seconds = 600;

/// Collects the messages of the validation rules that a policy breaks.
struct Validator {
  std::vector<std::string> errors;

  void require(bool holds, const char* rule) {
    if (!holds) {
      errors.emplace_back(rule);
    }
  }
};

void check_selectors(const Object& policy, Validator& validator) {
  const auto selectors = items_at(policy.json(), "spec.resourceSelectors");
  validator.require(!selectors.empty(), "spec.resourceSelectors must have an entry");
  for (const Json* selector : selectors) {
    const std::string ns = text_at(*selector, "namespace");
    validator.require(
        !text_at(*selector, "apiVersion").empty() && !text_at(*selector, "kind").empty(),
        "a resource selector must have an apiVersion and a kind");
    validator.require(policy.ns().empty() || ns.empty() || ns == policy.ns(),
                      "a resource selector must be for the policy's own namespace");
    validator.require(
        policy.text("spec.preemption") != "Always" || !text_at(*selector, "name").empty(),
        "with preemption, a resource selector must have a name");
  }
}

void check_placement(const Json& json, Validator& validator) {
  const Placement placement = read_placement(json);
  if (!items_at(json, "clusterAffinities").empty()) {
    validator.require(!has(json, "clusterAffinity"),
                      "clusterAffinity and clusterAffinities cannot both be given");
    std::set<std::string> names;
    for (const ClusterAffinity& affinity : placement.affinities) {
      validator.require(
          kubeio::check_label_key("it", affinity.name).has_value() &&
              names.insert(affinity.name).second,
          "each entry of clusterAffinities must have a valid affinityName of its own");
    }
  }
  for (const StaticClusterWeight& weight : placement.weights) {
    validator.require(weight.weight > 0, "a static weight must be at least 1");
  }
  std::set<std::string> fields;
  for (const Json* spread : items_at(json, "spreadConstraints")) {
    const std::string field = text_at(*spread, "spreadByField");
    const std::int64_t least = integer_at(*spread, "minGroups");
    const std::int64_t most = integer_at(*spread, "maxGroups");
    validator.require(least >= 0 && (most == 0 || most >= least),
                      "a spread constraint must have 0 <= minGroups <= maxGroups");
    if (text_at(*spread, "spreadByLabel").empty()) {
      validator.require(fields.insert(field.empty() ? "cluster" : field).second,
                        "there can be only one spread constraint for a field");
    } else {
      validator.require(field.empty(), "spreadByField and spreadByLabel cannot both be given");
    }
  }
  validator.require(fields.empty() || fields.contains("cluster"),
                    "spreading by a field needs a spread constraint by cluster too");
}

void check_application_failover(const Json& spec, Validator& validator) {
  const Json& failover = at(spec, "failover.application");
  if (failover.is_null()) {
    return;
  }
  validator.require(flag_at(spec, "propagateDeps"), "application failover needs propagateDeps");
  validator.require(
      has(failover, "decisionConditions") &&
          integer_at(failover, "decisionConditions.tolerationSeconds") >= 0,
      "application failover needs decisionConditions, and tolerationSeconds cannot be negative");
  const std::string mode = text_at(failover, "purgeMode");
  const bool is_graceful = mode.empty() || mode == "Gracefully";
  validator.require(!has(failover, "gracePeriodSeconds") ||
                        (integer_at(failover, "gracePeriodSeconds") > 0 && is_graceful),
                    "gracePeriodSeconds must be positive, and is only for purgeMode Gracefully");
}

/// Sets `object[key]` to `fallback` if the field is missing or an empty string. Returns the field.
Json& set_default(Json& object, const char* key, Json fallback) {
  Json& value = object[key];
  if (value.is_null() || value == "") {
    value = std::move(fallback);
  }
  return value;
}

void set_placement_defaults(Json& placement) {
  if (has(placement, "spreadConstraints")) {
    for (Json& spread : placement["spreadConstraints"]) {
      if (text_at(spread, "spreadByLabel").empty()) {
        set_default(spread, "spreadByField", "cluster");
      }
      spread["minGroups"] = std::max<std::int64_t>(integer_at(spread, "minGroups"), 1);
    }
  }
  if (has(placement, "replicaScheduling") &&
      set_default(placement["replicaScheduling"], "replicaSchedulingType", "Divided") ==
          "Divided") {
    set_default(placement["replicaScheduling"], "replicaDivisionPreference", "Weighted");
  }
}

void set_failover_defaults(Json& failover) {
  if (has(failover, "cluster")) {
    set_default(failover["cluster"], "purgeMode", "Gracefully");
  }
  if (has(failover, "application")) {
    Json& application = failover["application"];
    set_default(application["decisionConditions"], "tolerationSeconds",
                k_application_toleration_seconds);
    if (set_default(application, "purgeMode", "Gracefully") == "Gracefully") {
      set_default(application, "gracePeriodSeconds", k_application_grace_seconds);
    }
  }
}

}  // namespace

std::vector<std::string> validate_policy(const Object& policy) {
  Validator validator{malformed_fields(policy)};
  if (!validator.errors.empty()) {
    return validator.errors;
  }
  const Json& spec = at(policy.json(), "spec");
  check_selectors(policy, validator);
  check_placement(at(spec, "placement"), validator);
  check_application_failover(spec, validator);
  validator.require(!flag_at(spec, "suspension.dispatching") ||
                        items_at(spec, "suspension.dispatchingOnClusters.clusterNames").empty(),
                    "suspension cannot have both dispatching and dispatchingOnClusters");
  return validator.errors;
}

Object with_policy_defaults(const Object& policy) {
  Json json = policy.json();
  // The UID serves as the permanent ID, so a policy that loses the label in an edit gets the same
  // ID back.
  set_default(json["metadata"]["labels"], policy_id_label(policy), policy.uid());
  set_finalizer(json, policy_finalizer(policy), true);
  Json& spec = json["spec"];
  for (Json& selector : spec["resourceSelectors"]) {
    if (!policy.ns().empty()) {
      set_default(selector, "namespace", policy.ns());
    }
  }
  set_default(spec, "priority", 0);
  set_default(spec, "preemption", "Never");
  set_default(spec, "schedulerName", k_default_scheduler);
  set_default(spec, "conflictResolution", "Abort");
  set_placement_defaults(set_default(spec, "placement", Json::object()));
  if (has(spec, "failover")) {
    set_failover_defaults(spec["failover"]);
  }
  return Object(std::move(json));
}

}  // namespace core
