#include "core/controllers/detector/claims.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "core/api/binding.hpp"
#include "core/api/kinds.hpp"
#include "core/api/names.hpp"
#include "core/api/policy.hpp"
#include "core/controllers/detector/admission.hpp"
#include "core/helper/object_edit.hpp"
#include "kubeio/base/text.hpp"

namespace core {
namespace {

std::vector<std::string> selection_keys(const Object& policy) {
  std::set<std::string> keys;
  for (const Json* selector : items_at(policy.json(), "spec.resourceSelectors")) {
    keys.insert(policy.ns() + "/" + text_at(*selector, "kind") + "/" + text_at(*selector, "name"));
  }
  return {keys.begin(), keys.end()};
}

const Index k_policies_by_selection{"policies by selected kind and name", selection_keys};

bool keeps_claim(const Object& policy, const Object& resource_template) {
  // An object can be served in several API versions. A policy may select the template in a version
  // other than the one in which the template was read.
  const auto selects_in_its_version = [&](const Json* selector) {
    return selects_in_version(policy, resource_template, text_at(*selector, "apiVersion"));
  };
  const auto selectors = items_at(policy.json(), "spec.resourceSelectors");
  const bool selects = match_of(policy, resource_template) != SelectorMatch::none ||
                       std::any_of(selectors.begin(), selectors.end(), selects_in_its_version);
  return !policy.is_terminating() && (selects || !validate_policy(policy).empty());
}

/// The best valid policy of `type` that selects the template. The highest priority wins, then the
/// most specific selector, then the first name in alphabetical order.
Observed<Object> best_policy(View& view, const ResourceType& type,
                             const Object& resource_template) {
  const std::string ns = type.namespaced ? resource_template.ns() : "";
  const std::string of_kind = ns + "/" + resource_template.text("kind") + "/";
  std::map<std::string, Object> policies;
  for (const std::string& key : {of_kind, of_kind + resource_template.name()}) {
    const auto found = view.lookup(k_control_plane, {.type = type}, k_policies_by_selection, key);
    if (found.is_unknown()) {
      return found.unknown();
    }
    for (const Object& policy : *found) {
      policies.emplace(policy.name(), policy);
    }
  }
  const auto rank = [&](const Object& policy) {
    return std::pair(integer_at(policy.json(), "spec.priority"),
                     match_of(policy, resource_template));
  };
  const Object* best = nullptr;
  for (const auto& [name, policy] : policies) {
    const bool selects = !policy.is_terminating() && rank(policy).second != SelectorMatch::none;
    const bool is_better = selects && (best == nullptr || rank(policy) > rank(*best));
    if (is_better && validate_policy(policy).empty()) {
      best = &policy;
    }
  }
  return best != nullptr ? Observed<Object>(*best) : Absent{};
}

}  // namespace

void set_claim(Json& object, const Object* policy) {
  const bool is_local = policy != nullptr && !policy->ns().empty();
  const bool is_global = policy != nullptr && policy->ns().empty();
  set_label(object, k_policy_id_label, is_local ? policy->label(k_policy_id_label) : "");
  set_annotation(object, k_policy_namespace_annotation, is_local ? policy->ns() : "");
  set_annotation(object, k_policy_name_annotation, is_local ? policy->name() : "");
  set_label(object, k_cluster_policy_id_label,
            is_global ? policy->label(k_cluster_policy_id_label) : "");
  set_annotation(object, k_cluster_policy_name_annotation, is_global ? policy->name() : "");
}

bool selects_in_version(const Object& policy, const Object& resource_template,
                        const std::string& api_version) {
  return ResourceType{api_version}.group() ==
             ResourceType{resource_template.text("apiVersion")}.group() &&
         match_of(policy, Object({{"apiVersion", api_version},
                                  {"kind", resource_template.text("kind")},
                                  {"metadata", at(resource_template.json(), "metadata")}})) !=
             SelectorMatch::none;
}

bool is_propagated_type(const ResourceType& type) {
  return !kubeio::contains({"cluster.karmada.io", "policy.karmada.io", "work.karmada.io",
                            "config.karmada.io", "networking.karmada.io", "autoscaling.karmada.io",
                            "remedy.karmada.io", "apps.karmada.io", "events.k8s.io"},
                           type.group()) &&
         type != kinds::k_event && type.api_version != kinds::k_lease.api_version;
}

bool is_propagated_namespace(const std::string& ns) {
  return ns != k_system_namespace && ns != k_cluster_namespace &&
         !ns.starts_with(k_execution_prefix) && !ns.starts_with("kube-");
}

Observed<Object> policy_for(View& view, const Object& resource_template) {
  if (const auto ref = claiming_policy(resource_template)) {
    auto policy = view.get(k_control_plane, *ref, ReadMode::watch_all);
    if (policy.is_unknown() || (policy.is_present() && keeps_claim(*policy, resource_template))) {
      return policy;
    }
  }
  if (!resource_template.ns().empty()) {
    if (auto policy = best_policy(view, kinds::k_policy, resource_template); !policy.is_absent()) {
      return policy;
    }
  }
  return best_policy(view, kinds::k_cluster_policy, resource_template);
}

}  // namespace core
