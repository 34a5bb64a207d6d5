#include "core/interpreter/removed_scripts.hpp"

#include <set>

#include <fmt/core.h>

#include "kubeio/base/text.hpp"

namespace core {
namespace {

std::set<std::string> scripts_ever_applied(const Interpreter& interpreter, const Object& holder) {
  std::set<std::string> functions(interpreter.scripts.begin(), interpreter.scripts.end());
  if (!interpreter.forgets_removed_scripts) {
    const auto recorded = kubeio::split(holder.annotation(k_scripts_annotation), ',');
    functions.insert(recorded.begin(), recorded.end());
  }
  return functions;
}

void mark_removed(Interpreter& interpreter, const std::string& function) {
  const auto failing = [function](const auto&... /*arguments*/) {
    return fail({.cause = describe_removed_scripts({function}), .reason = k_script_removed});
  };
  if (function == scripts::k_get_replicas) {
    interpreter.replicas = failing;
  } else if (function == scripts::k_revise_replica) {
    interpreter.revise_replicas = failing;
  } else if (function == scripts::k_get_dependencies) {
    interpreter.dependencies = failing;
  } else if (function == scripts::k_retain) {
    interpreter.retain = failing;
  } else if (function == scripts::k_interpret_health) {
    interpreter.is_healthy = failing;
  } else if (function == scripts::k_reflect_status) {
    interpreter.reflect_status = failing;
  } else if (function == scripts::k_aggregate_status) {
    interpreter.aggregate_status = failing;
  } else {
    return;
  }
  interpreter.removed_scripts.push_back(function);
}

/// Karmada's controllers do not record scripts on a binding. But a binding's replicas and
/// dependencies can only have come from an interpreter, so if the kind now has no such operation,
/// its script must have been removed.
void infer_removed(Interpreter& interpreter, const Object& binding) {
  if (!interpreter.replicas && integer_at(binding.json(), "spec.replicas") > 0) {
    mark_removed(interpreter, scripts::k_get_replicas);
    if (!interpreter.revise_replicas) {
      mark_removed(interpreter, scripts::k_revise_replica);
    }
  }
  if (!interpreter.dependencies && kubeio::flag_at(binding.json(), "spec.propagateDeps") &&
      binding.annotation(k_dependencies_annotation).starts_with("[{")) {
    mark_removed(interpreter, scripts::k_get_dependencies);
  }
}

}  // namespace

Interpreter with_removed_scripts(Interpreter interpreter, const Object& holder) {
  for (const std::string& function : scripts_ever_applied(interpreter, holder)) {
    if (!kubeio::contains(interpreter.scripts, function)) {
      mark_removed(interpreter, function);
    }
  }
  if (!interpreter.forgets_removed_scripts) {
    infer_removed(interpreter, holder);
  }
  return interpreter;
}

Required<Interpreter> interpreter_for(View& view, const Binding& binding) {
  auto interpreter = interpreter_for(view, binding.resource.api_version, binding.resource.kind);
  return interpreter.is_present() ? with_removed_scripts(*interpreter, binding.object)
                                  : interpreter;
}

std::string scripts_for_binding(const Interpreter& interpreter, const Object& holder) {
  const auto functions = scripts_ever_applied(interpreter, holder);
  return kubeio::join({functions.begin(), functions.end()}, ",");
}

std::string scripts_for_work(const Interpreter& interpreter, const Object& holder) {
  auto functions = scripts_ever_applied(interpreter, holder);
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
