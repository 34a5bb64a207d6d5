#include "core/overrides/overrides.hpp"

#include <array>
#include <map>

#include <fmt/core.h>

#include "core/api/kinds.hpp"
#include "core/api/policy.hpp"
#include "core/api/well_known_labels.hpp"
#include "core/overrides/json_patch.hpp"
#include "core/overrides/overriders.hpp"
#include "kubeio/base/text.hpp"

namespace core {
namespace {

/// The fields of all overriders, in an order that agrees with each of Karmada's Go structs.
constexpr auto k_field_order = std::to_array<const char*>(
    {"plaintext", "imageOverrider", "commandOverrider", "argsOverrider", "labelsOverrider",
     "annotationsOverrider", "fieldOverrider", "fieldPath", "json", "yaml", "predicate",
     "component", "containerName", "path", "subPath", "operator", "value"});

/// Serialises overriders exactly as Karmada writes them into the applied-overrides annotations.
std::string in_go_order(const Json& json) {
  std::vector<std::string> parts;
  if (json.is_array()) {
    for (const Json& item : json) {
      parts.push_back(in_go_order(item));
    }
    return "[" + kubeio::join(parts, ",") + "]";
  }
  if (!json.is_object()) {
    return kubeio::to_text(json);
  }
  const bool is_patch =
      json.contains("operator") && (json.contains("path") || json.contains("subPath"));
  for (const std::string key : k_field_order) {
    const Json& field = at(json, key);
    const bool is_zero_value = field.empty() || field == "";
    if (key == "value" && (is_patch || !is_zero_value)) {
      parts.push_back("\"value\":" + kubeio::to_text(field));
    } else if (key != "value" && !field.empty()) {
      parts.push_back(fmt::format("\"{}\":{}", key, in_go_order(field)));
    }
  }
  return "{" + kubeio::join(parts, ",") + "}";
}

/// The policies that select the object, from the least specific match to the most specific, and
/// then by name. They are applied in this order, so a later policy wins.
Objects policies_selecting(const Objects& policies, const Json& object) {
  const Object subject(Json{{"apiVersion", at(object, "apiVersion")},
                            {"kind", at(object, "kind")},
                            {"metadata", at(object, "metadata")}});
  Objects selected;
  for (const SelectorMatch level :
       {SelectorMatch::kind, SelectorMatch::labels, SelectorMatch::name}) {
    for (const Object& policy : policies) {
      const bool selects_all = at(policy.json(), "spec.resourceSelectors").empty();
      if ((selects_all ? SelectorMatch::kind : match_of(policy, subject)) == level) {
        selected.push_back(policy);
      }
    }
  }
  return selected;
}

/// Returns the value of the applied-overrides annotation, which is empty if no rule applies.
Result<std::string> apply_policies(Json& object, const ResourceType& type, const Objects& policies,
                                   const Cluster& cluster) {
  std::map<std::string, std::vector<std::string>> applied;
  for (const Object& policy : policies.empty() ? policies : policies_selecting(policies, object)) {
    auto rules = items_at(policy.json(), "spec.overrideRules");
    if (rules.empty()) {  // The older form is a single rule, written in the spec itself.
      rules.push_back(&at(policy.json(), "spec"));
    }
    for (const Json* rule : rules) {
      if (!read_affinity(at(*rule, "targetCluster")).matches(cluster)) {
        continue;
      }
      const Json& overriders = at(*rule, "overriders");
      if (const auto done = apply_overriders(object, overriders); !done) {
        const std::string name = describe(policy.ref(type));
        return fail({.cause = fmt::format("{} cannot be applied: {}", name, done.error().cause),
                     .next = "correct " + name});
      }
      applied[policy.name()].push_back(
          fmt::format(R"({{"policyName":"{}","overriders":{}}})", policy.name(),
                      overriders.is_null() ? "{}" : in_go_order(overriders)));
    }
  }
  std::vector<std::string> entries;
  for (const auto& [name, rules] : applied) {
    entries.insert(entries.end(), rules.begin(), rules.end());
  }
  return entries.empty() ? "" : with_go_escapes("[" + kubeio::join(entries, ",") + "]");
}

}  // namespace

Required<OverridePolicies> read_overrides(View& view, const std::string& ns) {
  const auto cluster_wide =
      view.list(k_control_plane, {kinds::k_cluster_override}, ReadMode::watch_all);
  const auto namespaced =
      ns.empty() ? Objects()
                 : view.list(k_control_plane, {kinds::k_override, ns}, ReadMode::watch_all);
  if (const Unknown* unknown = first_unknown(cluster_wide, namespaced)) {
    return *unknown;
  }
  return OverridePolicies{*cluster_wide, *namespaced};
}

Result<StringMap> apply_overrides(Json& object, const OverridePolicies& policies,
                                  const Cluster& cluster) {
  StringMap annotations;
  const auto add = [&](const ResourceType& type, const Objects& of_type, const char* annotation) {
    return apply_policies(object, type, of_type, cluster).map([&](const std::string& applied) {
      if (!applied.empty()) {
        annotations[annotation] = applied;
      }
    });
  };
  return add(kinds::k_cluster_override, policies.cluster_wide, k_cluster_overrides_annotation)
      .and_then([&] { return add(kinds::k_override, policies.namespaced, k_overrides_annotation); })
      .map([&] { return annotations; });
}

}  // namespace core
