#include "core/api/policy.hpp"

#include <algorithm>

#include "core/api/binding.hpp"
#include "core/api/kinds.hpp"
#include "kubeio/base/text.hpp"

namespace core {
namespace {

using kubeio::contains;
using kubeio::has;
using kubeio::Selector;

bool meets(const Cluster& cluster, const Selector::Requirement& requirement) {
  std::vector<std::string> values = cluster.zones;
  if (requirement.key != "zone") {
    values = {requirement.key == "provider" ? cluster.provider : cluster.region};
    std::erase(values, "");
  }
  const bool listed = std::any_of(values.begin(), values.end(), [&](const std::string& value) {
    return contains(requirement.values, value);
  });
  return listed == (requirement.op == Selector::Operator::in);
}

Toleration read_toleration(const Json& json) {
  Toleration toleration{.key = text_at(json, "key"),
                        .any_value = text_at(json, "operator") == "Exists",
                        .value = text_at(json, "value"),
                        .effect = text_at(json, "effect")};
  if (has(json, "tolerationSeconds")) {
    toleration.limit = seconds_at(json, "tolerationSeconds");
  }
  return toleration;
}

Division read_division(const Json& placement) {
  const Json& scheduling = at(placement, "replicaScheduling");
  if (!has(scheduling, "") || text_at(scheduling, "replicaSchedulingType") == "Duplicated") {
    return Division::duplicated;
  }
  if (text_at(scheduling, "replicaDivisionPreference") == "Aggregated") {
    return Division::aggregated;
  }
  return text_at(scheduling, "weightPreference.dynamicWeight").empty() ? Division::static_weight
                                                                       : Division::dynamic_weight;
}

SelectorMatch match_of_selector(const Json& selector, const Object& object) {
  const std::string ns = text_at(selector, "namespace");
  if (text_at(selector, "kind") != object.text("kind") ||
      text_at(selector, "apiVersion") != object.text("apiVersion") ||
      (!ns.empty() && ns != object.ns())) {
    return SelectorMatch::none;
  }
  if (const std::string name = text_at(selector, "name"); !name.empty()) {
    return name == object.name() ? SelectorMatch::name : SelectorMatch::none;
  }
  if (!has(selector, "labelSelector")) {
    return SelectorMatch::kind;
  }
  const auto labels = kubeio::read_selector(at(selector, "labelSelector"));
  return labels && labels->matches(object.meta().labels) ? SelectorMatch::labels
                                                         : SelectorMatch::none;
}

}  // namespace

bool ClusterAffinity::matches(const Cluster& cluster) const {
  return !unreadable && !contains(excluded, cluster.name) &&
         (cluster_names.empty() || contains(cluster_names, cluster.name)) &&
         labels.matches(cluster.object.meta().labels) &&
         std::all_of(fields.requirements.begin(), fields.requirements.end(),
                     [&](const auto& requirement) { return meets(cluster, requirement); });
}

bool Toleration::tolerates(const Taint& taint) const {
  return (effect.empty() || effect == taint.effect) && (key.empty() || key == taint.key) &&
         (any_value || value == taint.value);
}

bool Placement::selects(const Cluster& cluster) const {
  return std::any_of(affinities.begin(), affinities.end(),
                     [&](const ClusterAffinity& affinity) { return affinity.matches(cluster); });
}

const SpreadConstraint* Placement::spread_by(const std::string& field) const {
  const auto found =
      std::find_if(spreads.begin(), spreads.end(),
                   [&](const SpreadConstraint& spread) { return spread.field == field; });
  return found == spreads.end() ? nullptr : &*found;
}

ClusterAffinity read_affinity(const Json& json) {
  ClusterAffinity affinity{.name = text_at(json, "affinityName"),
                           .cluster_names = kubeio::texts_at(json, "clusterNames"),
                           .excluded = kubeio::texts_at(json, "exclude")};
  const auto read = [&](const char* key) {
    if (!has(json, key)) {
      return Selector();
    }
    const auto selector = kubeio::read_selector(at(json, key));
    affinity.unreadable |= !selector;
    return selector.value_or(Selector());
  };
  affinity.labels = read("labelSelector");
  affinity.fields = read("fieldSelector");
  return affinity;
}

Placement read_placement(const Json& json) {
  Placement placement{.division = read_division(json)};
  for (const Json* affinity : items_at(json, "clusterAffinities")) {
    placement.affinities.push_back(read_affinity(*affinity));
  }
  if (placement.affinities.empty()) {
    placement.affinities.push_back(read_affinity(at(json, "clusterAffinity")));
  }
  for (const Json* toleration : items_at(json, "clusterTolerations")) {
    placement.tolerations.push_back(read_toleration(*toleration));
  }
  for (const Json* spread : items_at(json, "spreadConstraints")) {
    placement.spreads.push_back({text_at(*spread, "spreadByField"),
                                 integer_at(*spread, "minGroups"),
                                 integer_at(*spread, "maxGroups")});
  }
  for (const Json* weight : items_at(json, "replicaScheduling.weightPreference.staticWeightList")) {
    placement.weights.push_back(
        {read_affinity(at(*weight, "targetCluster")), integer_at(*weight, "weight")});
  }
  return placement;
}

SelectorMatch match_of(const Object& policy, const Object& resource_template) {
  SelectorMatch best = SelectorMatch::none;
  if (policy.ns().empty() || policy.ns() == resource_template.ns()) {
    for (const Json* selector : items_at(policy.json(), "spec.resourceSelectors")) {
      best = std::max(best, match_of_selector(*selector, resource_template));
    }
  }
  return best;
}

const ResourceType& policy_type(const Object& policy) {
  return policy.ns().empty() ? kinds::k_cluster_policy : kinds::k_policy;
}

const char* policy_id_label(const Object& policy) {
  return policy.ns().empty() ? k_cluster_policy_id_label : k_policy_id_label;
}

const char* policy_finalizer(const Object& policy) {
  return policy.ns().empty() ? "karmada.io/cluster-propagation-policy-controller"
                             : "karmada.io/propagation-policy-controller";
}

}  // namespace core
