// The interpreter operations that users supply as Lua scripts in ResourceInterpreterCustomizations.

#include <fmt/core.h>

#include "core/api/hash.hpp"
#include "core/api/kinds.hpp"
#include "core/interpreter/kind_interpreter.hpp"
#include "core/interpreter/lua.hpp"
#include "core/interpreter/pod_spec.hpp"
#include "core/interpreter/removed_scripts.hpp"
#include "kubeio/meta/selector.hpp"

namespace core {
namespace {

/// The limit exists because the controllers compare dependencies pairwise, and record them all in
/// one annotation.
constexpr std::size_t k_max_dependencies = 1000;

struct Script {
  Object customization;
  const char* field;
  const char* function;
  ScriptRunner runner;

  [[nodiscard]] const std::string& source() const {
    return text_at(at(customization.json(), "spec.customizations")[field], "luaScript");
  }

  [[nodiscard]] std::string owner() const {
    return describe(customization.ref(kinds::k_customization));
  }

  [[nodiscard]] tl::unexpected<Error> script_error(const std::string& cause) const {
    return fail({.cause = fmt::format("{} of {} failed: {}", function, owner(), cause),
                 .next = fmt::format("correct {}.luaScript in {}", field, owner())});
  }

  [[nodiscard]] Result<Json> run(std::vector<const Json*> arguments,
                                 bool restores_empties = false) const {
    auto results = runner({source(), function, std::move(arguments), restores_empties},
                          fmt::format("{} of {}", function, owner()));
    return results ? results : script_error(results.error().cause);
  }

  /// Runs the script and returns its first result, which must be a table with named fields.
  [[nodiscard]] Result<Json> run_for_object(std::vector<const Json*> arguments,
                                            bool restores_empties = false) const {
    const auto results = run(std::move(arguments), restores_empties);
    if (results && !results->front().is_object()) {
      return script_error("it must return a table");
    }
    return results.map([](const Json& all) { return all.front(); });
  }
};

void use_replicas(Interpreter& interpreter, const Script& script) {
  interpreter.replicas = [script](const Object& object) -> Result<Replicas> {
    const auto results = script.run({&object.json()});
    if (!results) {
      return fail(results.error());
    }
    const Json& count = (*results)[0];
    const Json& raw_requirements = (*results)[1];
    const bool is_count = count.is_number() && count.number() >= 0 && count.number() <= INT32_MAX;
    const bool is_table_or_nil = raw_requirements.is_null() || raw_requirements.is_object();
    if (!is_count || !is_table_or_nil) {
      return script.script_error(
          "it must return a count of replicas, and a table of requirements or nil");
    }
    const auto requirements = canonical_requirements(raw_requirements);
    if (!requirements) {
      return script.script_error(requirements.error().cause);
    }
    return Replicas{static_cast<std::int64_t>(count.number()),
                    raw_requirements.is_null() ? std::nullopt : std::optional(*requirements)};
  };
}

void use_revision(Interpreter& interpreter, const Script& script) {
  interpreter.revise_replicas = [script](Json& manifest, std::int64_t replicas) {
    const Json count = replicas;
    return script.run_for_object({&manifest, &count}, true).map([&](const Json& revised) {
      manifest = revised;
    });
  };
}

void use_retention(Interpreter& interpreter, const Script& script) {
  interpreter.retain = [script](Json& desired, const Object& live) {
    return script.run_for_object({&desired, &live.json()}, true).map([&](const Json& kept) {
      desired = kept;
    });
  };
}

void use_health(Interpreter& interpreter, const Script& script) {
  interpreter.is_healthy = [script](const Object& live) -> Result<bool> {
    const auto results = script.run({&live.json()});
    if (results && !results->front().is_boolean()) {
      return script.script_error("it must return true or false");
    }
    return results.map([](const Json& all) { return all.front().flag(); });
  };
}

void use_reflection(Interpreter& interpreter, const Script& script) {
  interpreter.reflect_status = [script](const Object& live) {
    return script.run_for_object({&live.json()});
  };
}

void use_aggregation(Interpreter& interpreter, const Script& script) {
  interpreter.aggregation_script_hash = name_hash(script.source());
  interpreter.aggregate_status = [script](const Object& object, const Json& reports, Time /*now*/) {
    return script.run_for_object({&object.json(), &reports}).map([](const Json& aggregated) {
      return Json(at(aggregated, "status"));
    });
  };
}

Result<std::vector<Dependency>> run_dependencies(const std::vector<Script>& scripts,
                                                 const Object& object) {
  std::vector<Dependency> found;
  for (const Script& script : scripts) {
    const auto results = script.run({&object.json()});
    if (!results) {
      return fail(results.error());
    }
    if (!results->front().is_array() && results->front() != Json::object()) {
      return script.script_error("it must return a list");
    }
    if (results->front().size() > k_max_dependencies) {
      return script.script_error(
          fmt::format("it names more than {} dependencies", k_max_dependencies));
    }
    for (const Json& item : results->front()) {
      Dependency one{text_at(item, "apiVersion"), text_at(item, "kind"), text_at(item, "namespace"),
                     text_at(item, "name")};
      const Json& selector = at(item, "labelSelector");
      if (one.name.empty() && selector.is_object() && kubeio::read_selector(selector)) {
        one.selector = Object(selector);
      }
      if (one.api_version.empty() || one.kind.empty() || (one.name.empty() && !one.selector)) {
        return script.script_error(
            "each dependency needs apiVersion, kind, and a name or a valid labelSelector");
      }
      one.source = script.customization.name();
      found.push_back(std::move(one));
    }
  }
  return found;
}

}  // namespace

void add_scripts(Interpreter& interpreter, const Objects& customizations,
                 const ScriptRunner& runner) {
  std::vector<Script> for_dependencies;
  for (auto one = customizations.rbegin(); one != customizations.rend(); ++one) {
    const auto take = [&](const char* field, const char* function, auto use) {
      if (const Script script{*one, field, function, runner}; !script.source().empty()) {
        use(interpreter, script);
        interpreter.scripts.emplace_back(function);
      }
    };
    interpreter.forgets_removed_scripts |= one->annotation(k_forget_scripts_annotation) == "true";
    take("replicaResource", scripts::k_get_replicas, use_replicas);
    take("replicaRevision", scripts::k_revise_replica, use_revision);
    take("retention", scripts::k_retain, use_retention);
    take("healthInterpretation", scripts::k_interpret_health, use_health);
    take("statusReflection", scripts::k_reflect_status, use_reflection);
    take("statusAggregation", scripts::k_aggregate_status, use_aggregation);
    take("dependencyInterpretation", scripts::k_get_dependencies,
         [&](Interpreter& /*interpreter*/, const Script& script) {
           for_dependencies.push_back(script);
           interpreter.dependency_sources.push_back(one->name());
         });
  }
  if (!for_dependencies.empty()) {
    interpreter.dependencies = [for_dependencies](const Object& object) {
      return run_dependencies(for_dependencies, object);
    };
  }
}

}  // namespace core
