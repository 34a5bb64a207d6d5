// The interpreter operations that users supply as Lua scripts in ResourceInterpreterCustomizations.

#include <fmt/core.h>

#include "core/api/hash.hpp"
#include "core/interpreter/kind_interpreter.hpp"
#include "core/interpreter/removed_scripts.hpp"
#include "core/interpreter/script.hpp"

namespace core {
namespace {

/// Makes an error name the script that has caused it.
template <class T>
Result<T> naming(const Script& script, Result<T> result) {
  if (result) {
    return result;
  }
  return fail(
      {.cause = fmt::format("{} of {} failed: {}", script.operation.function, script.owner(),
                            result.error().cause),
       .next = fmt::format("correct {}.luaScript in {}", script.operation.field, script.owner())});
}

Result<std::vector<Dependency>> run_dependencies(const std::vector<Script>& scripts,
                                                 const Object& object) {
  std::vector<Dependency> found;
  for (const Script& script : scripts) {
    auto named = naming(script, script.dependencies(object.json()));
    if (!named) {
      return named;
    }
    found.insert(found.end(), named->begin(), named->end());
  }
  return found;
}

void use_script(Interpreter& interpreter, const Script& script,
                std::vector<Script>& for_dependencies) {
  using Id = InterpreterOperation::Id;
  switch (script.operation.id) {
    case Id::retain:
      interpreter.retain = [script](Json& desired, const Object& live) {
        return naming(script, script.retain(desired, live.json())).map([&](const Json& kept) {
          desired = kept;
        });
      };
      break;
    case Id::replicas:
      interpreter.replicas = [script](const Object& object) {
        return naming(script, script.replicas(object.json()));
      };
      break;
    case Id::components:
      return;  // Only MultiplePodTemplatesScheduling uses components, and the core lacks that gate.
    case Id::revise:
      interpreter.revise_replicas = [script](Json& manifest, std::int64_t replicas) {
        return naming(script, script.revise(manifest, replicas)).map([&](const Json& revised) {
          manifest = revised;
        });
      };
      break;
    case Id::status:
      interpreter.reflect_status = [script](const Object& live) {
        return naming(script, script.status(live.json()));
      };
      break;
    case Id::aggregate:
      interpreter.aggregation_script_hash = name_hash(script.source());
      interpreter.aggregate_status = [script](const Object& object, const Json& reports,
                                              Time /*now*/) {
        return naming(script, script.aggregate(object.json(), reports)).map([](const Json& whole) {
          return Json(at(whole, "status"));
        });
      };
      break;
    case Id::health:
      interpreter.is_healthy = [script](const Object& live) {
        return naming(script, script.is_healthy(live.json()));
      };
      break;
    case Id::dependencies:
      for_dependencies.push_back(script);
      interpreter.dependency_sources.push_back(script.customization.name());
      break;
  }
  interpreter.scripts.emplace_back(script.operation.function);
}

}  // namespace

void add_scripts(Interpreter& interpreter, const Objects& customizations,
                 const ScriptRunner& runner) {
  std::vector<Script> for_dependencies;
  for (auto one = customizations.rbegin(); one != customizations.rend(); ++one) {
    interpreter.forgets_removed_scripts |= one->annotation(k_forget_scripts_annotation) == "true";
    for (const InterpreterOperation& operation : k_interpreter_operations) {
      if (const Script script{*one, operation, runner}; !script.source().empty()) {
        use_script(interpreter, script, for_dependencies);
      }
    }
  }
  if (!for_dependencies.empty()) {
    interpreter.dependencies = [for_dependencies](const Object& object) {
      return run_dependencies(for_dependencies, object);
    };
  }
}

}  // namespace core
