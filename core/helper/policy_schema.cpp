#include "core/helper/policy_schema.hpp"

#include <array>
#include <string_view>
#include <unordered_map>

#include <fmt/core.h>

#include "kubeio/base/text.hpp"

namespace core {
namespace {

/// A field that musterctl implements. `parent_type` names the struct that contains the field.
/// `type` is `text`, `int`, `bool`, `map`, `any`, enum values separated by `|`, or the name of a
/// struct. The prefix `[]` makes it a list.
struct Field {
  std::string_view parent_type;
  std::string_view name;
  std::string_view type;
};

constexpr auto k_fields = std::to_array<Field>({
    {"Spec", "placement", "Placement"},
    {"Spec", "propagateDeps", "bool"},
    {"Spec", "schedulerName", "text"},
    {"Spec", "failover", "Failover"},
    {"Spec", "conflictResolution", "Abort|Overwrite"},
    {"Spec", "suspension", "Suspension"},
    {"Spec", "preserveResourcesOnDeletion", "bool"},
    {"Policy", "resourceSelectors", "[]Resources"},
    {"Policy", "association", "bool"},
    {"Policy", "priority", "int"},
    {"Policy", "preemption", "Always|Never"},
    {"Policy", "dependentOverrides", "[]text"},
    {"Policy", "activationPreference", "Lazy|"},
    {"Policy", "schedulePriority", "Priority"},
    {"Binding", "resource", "any"},
    {"Binding", "replicas", "int"},
    {"Binding", "replicaRequirements", "any"},
    {"Binding", "clusters", "[]Target"},
    {"Binding", "requiredBy", "any"},
    {"Binding", "gracefulEvictionTasks", "any"},
    {"Binding", "rescheduleTriggeredAt", "text"},
    {"Binding", "schedulePriority", "any"},
    {"Target", "name", "text"},
    {"Target", "replicas", "int"},
    {"Resources", "apiVersion", "text"},
    {"Resources", "kind", "text"},
    {"Resources", "namespace", "text"},
    {"Resources", "name", "text"},
    {"Resources", "labelSelector", "Selector"},
    {"Selector", "matchLabels", "map"},
    {"Selector", "matchExpressions", "[]Requirement"},
    {"Fields", "matchExpressions", "[]FieldRequirement"},
    {"Requirement", "key", "text"},
    {"Requirement", "operator", "In|NotIn|Exists|DoesNotExist"},
    {"Requirement", "values", "[]text"},
    {"FieldRequirement", "key", "provider|region|zone"},
    {"FieldRequirement", "operator", "In|NotIn"},
    {"FieldRequirement", "values", "[]text"},
    {"Priority", "priorityClassSource", "KubePriorityClass|"},
    {"Priority", "priorityClassName", "text"},
    {"Placement", "clusterAffinity", "Affinity"},
    {"Placement", "clusterAffinities", "[]Affinity"},
    {"Placement", "clusterTolerations", "[]Toleration"},
    {"Placement", "spreadConstraints", "[]Spread"},
    {"Placement", "replicaScheduling", "Replicas"},
    {"Affinity", "affinityName", "text"},
    {"Affinity", "clusterNames", "[]text"},
    {"Affinity", "exclude", "[]text"},
    {"Affinity", "labelSelector", "Selector"},
    {"Affinity", "fieldSelector", "Fields"},
    {"Toleration", "key", "text"},
    {"Toleration", "operator", "Equal|Exists|"},
    {"Toleration", "value", "text"},
    {"Toleration", "effect", "text"},
    {"Toleration", "tolerationSeconds", "int"},
    {"Spread", "spreadByField", "cluster|region|zone|provider"},
    {"Spread", "spreadByLabel", "text"},
    {"Spread", "minGroups", "int"},
    {"Spread", "maxGroups", "int"},
    {"Replicas", "replicaSchedulingType", "Duplicated|Divided"},
    {"Replicas", "replicaDivisionPreference", "Aggregated|Weighted"},
    {"Replicas", "weightPreference", "Weights"},
    {"Weights", "staticWeightList", "[]Weight"},
    {"Weights", "dynamicWeight", "AvailableReplicas|"},
    {"Weight", "targetCluster", "Affinity"},
    {"Weight", "weight", "int"},
    {"Failover", "application", "Application"},
    {"Failover", "cluster", "ClusterFailover"},
    {"Application", "decisionConditions", "Decision"},
    {"Application", "purgeMode", "Directly|Gracefully|Never"},
    {"Application", "gracePeriodSeconds", "int"},
    {"Decision", "tolerationSeconds", "int"},
    {"ClusterFailover", "purgeMode", "Directly|Gracefully"},
    {"Suspension", "dispatching", "bool"},
    {"Suspension", "dispatchingOnClusters", "Names"},
    {"Suspension", "scheduling", "bool"},
    {"Names", "clusterNames", "[]text"},
});

const Field* find_field(std::string_view parent_type, std::string_view name) {
  static const auto k_by_name = [] {
    std::unordered_map<std::string_view, std::vector<const Field*>> fields;
    for (const Field& field : k_fields) {
      fields[field.name].push_back(&field);
    }
    return fields;
  }();
  const auto named = k_by_name.find(name);
  if (named == k_by_name.end()) {
    return nullptr;
  }
  const bool is_spec = parent_type == "Policy" || parent_type == "Binding";
  for (const Field* field : named->second) {
    if (field->parent_type == parent_type || (is_spec && field->parent_type == "Spec")) {
      return field;
    }
  }
  return nullptr;
}

bool is_among(std::string_view word, std::string_view choices) {
  const std::size_t bar = choices.find('|');
  return word == choices.substr(0, bar) ||
         (bar != std::string_view::npos && is_among(word, choices.substr(bar + 1)));
}

/// Describes the expected type if the value does not have it, and otherwise returns nothing.
std::optional<std::string> expected(const Json& value, std::string_view type) {
  const auto unless = [](bool holds, const char* what) {
    return holds ? std::nullopt : std::optional<std::string>(what);
  };
  if (type.starts_with("[]")) {
    return unless(value.is_array(), "a list");
  }
  if (type.find('|') != std::string_view::npos) {
    if (value.is_string() && is_among(value.text(), type)) {
      return std::nullopt;
    }
    auto choices = kubeio::split(type, '|');
    std::erase(choices, "");
    return kubeio::join(choices, " or ");
  }
  if (type == "text") {
    return unless(value.is_string(), "a string");
  }
  if (type == "int") {
    return unless(value.is_number_integer(), "a whole number");
  }
  if (type == "bool") {
    return unless(value.is_boolean(), "true or false");
  }
  return unless(type == "any" || value.is_object(), "an object");
}

/// The path to a value below `spec`. It is formatted only for a value that is reported.
struct FieldPath {
  const FieldPath* parent = nullptr;
  const std::string* key = nullptr;  ///< Null for an item of a list.
  std::size_t index = 0;

  [[nodiscard]] std::string text() const {
    if (parent == nullptr) {
      return "spec";
    }
    return parent->text() + (key != nullptr ? "." + *key : fmt::format("[{}]", index));
  }
};

struct Walk {
  std::vector<std::string> unknown;
  std::vector<std::string> malformed;

  void visit(const Json& value, std::string_view type, const FieldPath& path) {
    if (const auto what = expected(value, type)) {
      malformed.push_back(fmt::format("{} must be {}", path.text(), *what));
    } else if (value.is_array() && type != "any") {
      for (std::size_t i = 0; i < value.size(); ++i) {
        visit(value[i], type.substr(2), {&path, nullptr, i});
      }
    } else if (value.is_object() && type != "any") {
      for (const auto& [key, member] : value.items()) {
        if (!member.is_null()) {
          visit_member(member, type, {&path, &key});
        }
      }
    }
  }

  void visit_member(const Json& value, std::string_view parent_type, const FieldPath& path) {
    if (parent_type == "map") {
      visit(value, "text", path);
    } else if (const Field* field = find_field(parent_type, *path.key)) {
      visit(value, field->type, path);
    } else {
      unknown.push_back(path.text());
    }
  }
};

Walk walk(const Object& object) {
  Walk result;
  result.visit(at(object.json(), "spec"),
               object.text("kind").ends_with("Binding") ? "Binding" : "Policy", {});
  return result;
}

}  // namespace

std::vector<std::string> malformed_fields(const Object& policy) {
  return walk(policy).malformed;
}

std::vector<std::string> unsupported_fields(const Object& policy) {
  std::vector<std::string> fields = walk(policy).unknown;
  if (policy.text("spec.preemption") == "Always") {
    fields.emplace_back("spec.preemption");
  }
  return fields;
}

std::string why_unsupported(const Object& policy) {
  const auto fields = unsupported_fields(policy);
  return fields.empty() ? "" : "musterctl does not implement " + kubeio::first_few(fields);
}

std::string why_placement_is_unknown(const Binding& binding) {
  const std::string why = why_unsupported(binding.object);
  const std::string scheduler = binding.other_scheduler();
  return why.empty() && !scheduler.empty() ? "it is placed by the scheduler " + scheduler : why;
}

}  // namespace core
