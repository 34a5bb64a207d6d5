#include "core/operations/interpret/interpret.hpp"

#include <algorithm>
#include <map>
#include <set>

#include <fmt/core.h>

#include "core/operations/interpret/customization.hpp"

namespace core {
namespace {

using OperationId = InterpreterOperation::Id;

template <class T>
void append_all(std::vector<T>& to, const std::vector<T>& more) {
  to.insert(to.end(), more.begin(), more.end());
}

/// Returns those of one operation's scripts for one target that Karmada would run, and warns of the
/// others.
std::vector<FileScript> scripts_in_effect(std::vector<FileScript> scripts, Outcome& outcome) {
  std::stable_sort(scripts.begin(), scripts.end(), [](const FileScript& a, const FileScript& b) {
    return a.script.customization.name() < b.script.customization.name();
  });
  if (scripts.empty() || scripts.front().script.operation.id == OperationId::dependencies) {
    return scripts;
  }
  for (std::size_t i = 1; i < scripts.size(); ++i) {
    outcome.notes.push_back(scripts[i].conflict_warning(scripts.front()));
  }
  return {scripts.front()};
}

Json dependency_json(const Dependency& dependency) {
  Json json{{"apiVersion", dependency.api_version}, {"kind", dependency.kind}};
  if (!dependency.ns.empty()) {
    json["namespace"] = dependency.ns;
  }
  if (dependency.selector) {
    json["labelSelector"] = dependency.selector->json();
  } else {
    json["name"] = dependency.name;
  }
  return json;
}

Result<OperationResults> combined_dependencies(const std::vector<FileScript>& scripts,
                                               const Json& object) {
  std::vector<Dependency> all;
  for (const FileScript& found : scripts) {
    const auto named = found.script.dependencies(object);
    if (!named) {
      return fail(found.located(named.error()));
    }
    append_all(all, *named);
  }
  Json list = Json::array();
  for (const Dependency& dependency : sorted_dependencies(std::move(all))) {
    list.push_back(dependency_json(dependency));
  }
  return OperationResults{{"dependencies", list}};
}

/// Karmada cannot decode a returned object that has no kind.
Result<Json> whole_object(Json object) {
  if (text_at(object, "kind").empty()) {
    return fail({.cause = "it must return the whole object, with its kind"});
  }
  return object;
}

Result<OperationResults> results_of(const std::vector<FileScript>& scripts,
                                    const OperationArguments& arguments) {
  const Script& script = scripts.front().script;
  const Json& object = arguments.object;
  const auto as = [](const char* name) {
    return [name](const Json& value) { return OperationResults{{name, value}}; };
  };
  Result<OperationResults> results;
  switch (script.operation.id) {
    case OperationId::retain:
      results =
          script.retain(object, arguments.observed).and_then(whole_object).map(as("retained"));
      break;
    case OperationId::replicas:
      results = script.replicas(object).map([](const Replicas& found) {
        return OperationResults{
            {"replica", found.count},
            {"requires", found.requirements ? found.requirements->json() : Json()}};
      });
      break;
    case OperationId::components:
      results = script.components(object).map(as("components"));
      break;
    case OperationId::revise:
      results = script.revise(object, arguments.replicas).and_then(whole_object).map(as("revised"));
      break;
    case OperationId::status:
      results = script.status(object).map(as("status"));
      break;
    case OperationId::aggregate:
      results = script.aggregate(object, arguments.status_items)
                    .and_then(whole_object)
                    .map(as("aggregatedStatus"));
      break;
    case OperationId::health:
      results = script.is_healthy(object).map(as("healthy"));
      break;
    case OperationId::dependencies:
      return combined_dependencies(scripts, object);
  }
  return results ? results : fail(scripts.front().located(results.error()));
}

Error no_script_error(const std::vector<InputValue>& values, const InterpreterOperation& operation,
                      const std::string& target) {
  std::set<std::string> targets;
  for (const InputValue& value : values) {
    targets.insert(customization_target(value.json));
  }
  if (targets.contains(target)) {
    return {
        .cause = fmt::format("no customization for {} has a script for {}", target, operation.name),
        .next = fmt::format("define the function {} in spec.customizations.{}.luaScript",
                            operation.function, operation.field)};
  }
  return {.cause = "no customization targets " + target,
          .next = "give an object of one of the targets: " +
                  kubeio::first_few({targets.begin(), targets.end()})};
}

}  // namespace

ScriptRunner blocking_script_runner(Driver& driver, std::function<void(const std::string&)> print) {
  return [&driver, print = std::move(print)](LuaCall call, const std::string& name) {
    std::string printed;
    call.printed = &printed;
    Result<Json> result;
    const auto reconcile = [&](View& view) {
      result = script_runner(view)(call, name);
      return Plan();
    };
    const Outcome outcome = driver.run(Job{name, {{.title = name, .reconcile = reconcile}}});
    print(printed);
    return outcome.errors.empty() ? result : fail(outcome.errors.front());
  };
}

std::vector<CheckedCustomization> check_customizations(const std::vector<InputValue>& values,
                                                       const ScriptRunner& runner,
                                                       Outcome& outcome) {
  using State = CheckedScript::State;
  std::vector<CheckedCustomization> all;
  std::map<std::pair<std::string, OperationId>, std::vector<FileScript>> by_target;
  for (const InputValue& value : values) {
    CheckedCustomization& checked = all.emplace_back(CheckedCustomization{&value});
    for (const Error& error : validate_customization(value)) {
      checked.problems.push_back(error.cause);
      outcome.errors.push_back(error);
    }
    if (!checked.problems.empty()) {
      continue;
    }
    for (const InterpreterOperation& operation : k_interpreter_operations) {
      const FileScript found{&value, {Object(value.json), operation, runner}};
      if (found.script.source().empty()) {
        checked.scripts.push_back({operation.name});
        continue;
      }
      by_target[{customization_target(value.json), operation.id}].push_back(found);
      append_all(outcome.notes, found.portability_warnings());
      const auto loaded = found.script.load();
      if (loaded) {
        checked.scripts.push_back({operation.name, State::pass});
      } else if (loaded.error().kind == ErrorKind::interrupted) {
        outcome.errors = {loaded.error()};
        return {};
      } else {
        checked.scripts.push_back({operation.name, State::error, loaded.error().cause});
        outcome.errors.push_back(found.located(loaded.error()));
      }
    }
  }
  for (auto& [target, scripts] : by_target) {
    scripts_in_effect(std::move(scripts), outcome);
  }
  return all;
}

OperationResults run_operation(const std::vector<InputValue>& values,
                               const InterpreterOperation& operation,
                               const OperationArguments& arguments, const ScriptRunner& runner,
                               Outcome& outcome) {
  const std::string target =
      text_at(arguments.object, "apiVersion") + " " + text_at(arguments.object, "kind");
  std::vector<FileScript> scripts;
  for (const InputValue& value : values) {
    append_all(outcome.errors, validate_customization(value));
    const FileScript found{&value, {Object(value.json), operation, runner}};
    if (customization_target(value.json) == target && !found.script.source().empty()) {
      scripts.push_back(found);
    }
  }
  if (!outcome.errors.empty()) {
    return {};
  }
  scripts = scripts_in_effect(std::move(scripts), outcome);
  for (const FileScript& found : scripts) {
    append_all(outcome.notes, found.portability_warnings());
  }
  auto results = scripts.empty() ? fail(no_script_error(values, operation, target))
                                 : results_of(scripts, arguments);
  if (!results) {
    outcome.errors.push_back(results.error());
  }
  return std::move(results).value_or(OperationResults());
}

}  // namespace core
