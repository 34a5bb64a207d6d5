#include "core/interpreter/removed_scripts.hpp"

#include <set>

#include <fmt/core.h>

#include "kubeio/base/text.hpp"

namespace core {
namespace {

std::set<std::string> scripts_ever_applied(const Rule& rule, const Object& holder) {
  std::set<std::string> functions(rule.scripts.begin(), rule.scripts.end());
  if (!rule.forgets_removed_scripts) {
    const auto recorded = kubeio::split(holder.annotation(k_scripts_annotation), ',');
    functions.insert(recorded.begin(), recorded.end());
  }
  return functions;
}

void mark_removed(Rule& rule, const std::string& function) {
  const auto failing = [function](const auto&... /*arguments*/) {
    return fail({.cause = describe_removed_scripts({function}), .reason = k_script_removed});
  };
  if (function == scripts::k_get_replicas) {
    rule.replicas = failing;
  } else if (function == scripts::k_revise_replica) {
    rule.revise_replicas = failing;
  } else if (function == scripts::k_get_dependencies) {
    rule.dependencies = failing;
  } else if (function == scripts::k_retain) {
    rule.retain = failing;
  } else if (function == scripts::k_interpret_health) {
    rule.is_healthy = failing;
  } else if (function == scripts::k_reflect_status) {
    rule.reflect_status = failing;
  } else if (function == scripts::k_aggregate_status) {
    rule.gather_status = failing;
  } else {
    return;
  }
  rule.removed_scripts.push_back(function);
}

/// Karmada's controllers do not record scripts on a binding. But a binding's replicas and
/// dependencies can only have come from an interpreter, so if the kind now has no such operation,
/// its script must have been removed.
void infer_removed(Rule& rule, const Object& binding) {
  if (!rule.replicas && kubeio::integer_at(binding.json(), "spec.replicas") > 0) {
    mark_removed(rule, scripts::k_get_replicas);
    if (!rule.revise_replicas) {
      mark_removed(rule, scripts::k_revise_replica);
    }
  }
  if (!rule.dependencies && kubeio::flag_at(binding.json(), "spec.propagateDeps") &&
      binding.annotation(k_dependencies_annotation).starts_with("[{")) {
    mark_removed(rule, scripts::k_get_dependencies);
  }
}

}  // namespace

Rule with_removed_scripts(Rule rule, const Object& holder) {
  for (const std::string& function : scripts_ever_applied(rule, holder)) {
    if (!kubeio::contains(rule.scripts, function)) {
      mark_removed(rule, function);
    }
  }
  if (!rule.forgets_removed_scripts) {
    infer_removed(rule, holder);
  }
  return rule;
}

Observed<Rule> rule_for(View& view, const Binding& binding) {
  auto rule = rule_for(view, binding.resource.api_version, binding.resource.kind);
  return rule.is_present() ? with_removed_scripts(*rule, binding.object) : rule;
}

std::string scripts_for_binding(const Rule& rule, const Object& holder) {
  const auto functions = scripts_ever_applied(rule, holder);
  return kubeio::join({functions.begin(), functions.end()}, ",");
}

std::string scripts_for_work(const Rule& rule, const Object& holder) {
  auto functions = scripts_ever_applied(rule, holder);
  std::erase_if(functions, [](const std::string& function) {
    return function != scripts::k_retain && function != scripts::k_interpret_health &&
           function != scripts::k_reflect_status;
  });
  return kubeio::join({functions.begin(), functions.end()}, ",");
}

std::string describe_removed_scripts(const std::vector<std::string>& functions) {
  return fmt::format(
      "no ResourceInterpreterCustomization supplies {} any more, so the script's last results are "
      "kept; restore the script, or annotate a customization for this kind with {}=true",
      kubeio::join(functions, ", "), k_forget_scripts_annotation);
}

}  // namespace core
