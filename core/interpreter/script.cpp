#include "core/interpreter/script.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "core/api/kinds.hpp"
#include "core/interpreter/pod_spec.hpp"
#include "kubeio/meta/selector.hpp"

namespace core {
namespace {

/// The limit exists because the controllers compare dependencies pairwise, and record them all in
/// one annotation.
constexpr std::size_t k_max_dependencies = 1000;

tl::unexpected<Error> wrong_result(std::string cause) {
  return fail({.cause = std::move(cause)});
}

Result<Json> run_script(const Script& script, LuaCall call) {
  call.source = script.source();
  call.function = script.operation.function;
  return script.runner(call, fmt::format("{} of {}", call.function, script.owner()));
}

Result<Json> first_result(const Script& script, LuaCall call) {
  return run_script(script, std::move(call)).map([](const Json& all) { return all.front(); });
}

/// Returns the script's first result, which must be a table with named fields.
Result<Json> object_result(const Script& script, LuaCall call) {
  auto result = first_result(script, std::move(call));
  return result && !result->is_object() ? wrong_result("it must return a table") : result;
}

/// An empty table is read as an empty object.
bool is_lua_list(const Json& value) {
  return value.is_array() || value == Json::object();
}

bool is_replica_count(const Json& count) {
  return count.is_number() && count.number() >= 0 && count.number() <= INT32_MAX;
}

bool is_toleration(const Json* item) {
  for (const char* key : {"key", "operator", "value", "effect"}) {
    if (const Json& field = at(*item, key); !field.is_null() && !field.is_string()) {
      return false;
    }
  }
  const Json& seconds = at(*item, "tolerationSeconds");
  return (item->is_object() || item->is_null()) &&
         (seconds.is_null() || seconds.is_number_integer());
}

/// Rejects the types that Karmada could not decode into its ReplicaRequirements.
Result<Object> read_script_requirements(const Json& requirements) {
  using Type = Json::Type;
  for (const auto& [path, type] : {std::pair{"resourceRequest", Type::object},
                                   {"namespace", Type::string},
                                   {"priorityClassName", Type::string},
                                   {"nodeClaim", Type::object},
                                   {"nodeClaim.hardNodeAffinity", Type::object},
                                   {"nodeClaim.nodeSelector", Type::object},
                                   {"nodeClaim.tolerations", Type::array}}) {
    if (const Json& field = at(requirements, path); !field.is_null() && field.type() != type) {
      return wrong_result(fmt::format("its {} must be a {}", path,
                                      type == Type::string  ? "string"
                                      : type == Type::array ? "list"
                                                            : "table of named fields"));
    }
  }
  for (const auto& [key, value] : at(requirements, "nodeClaim.nodeSelector").items()) {
    if (!value.is_string()) {
      return wrong_result("its nodeSelector's value for " + key + " must be a string");
    }
  }
  const auto tolerations = items_at(requirements, "nodeClaim.tolerations");
  if (!std::all_of(tolerations.begin(), tolerations.end(), is_toleration)) {
    return wrong_result(
        "each of its tolerations must be a table of strings, with a whole number for "
        "tolerationSeconds");
  }
  return canonical_requirements(requirements);
}

Result<Json> read_component(const Json& item) {
  const Json& name = item["name"];
  const Json& count = item["replicas"];
  const Json& requirements = item["replicaRequirements"];
  if (!item.is_object() || !(name.is_null() || name.is_string()) ||
      !(count.is_null() || (count.is_number_integer() && is_replica_count(count))) ||
      !(requirements.is_null() || requirements.is_object())) {
    return wrong_result(
        "each component must be a table with a name, a whole number of replicas, and a table of "
        "replicaRequirements or nil");
  }
  return read_script_requirements(requirements).map([&](const Object& canonical) {
    Json component{{"name", name.text()}, {"replicas", count.integer()}};
    if (!requirements.is_null()) {
      component["replicaRequirements"] = canonical.json();
      component["replicaRequirements"].erase("namespace");
    }
    return component;
  });
}

}  // namespace

const std::string& Script::source() const {
  return text_at(at(customization.json(), "spec.customizations")[operation.field], "luaScript");
}

std::string Script::owner() const {
  return describe(customization.ref(kinds::k_customization));
}

Result<> Script::load() const {
  return run_script(*this, {.only_loads = true}).map([](const Json& /*nothing*/) {});
}

Result<Json> Script::retain(const Json& desired, const Json& observed) const {
  return object_result(*this, {.arguments = {&desired, &observed}, .restores_empties = true});
}

Result<Replicas> Script::replicas(const Json& object) const {
  const auto results = run_script(*this, {.arguments = {&object}});
  if (!results) {
    return fail(results.error());
  }
  const Json& count = (*results)[0];
  const Json& requirements = (*results)[1];
  if (!is_replica_count(count) || !(requirements.is_null() || requirements.is_object())) {
    return wrong_result("it must return a count of replicas, and a table of requirements or nil");
  }
  return read_script_requirements(requirements).map([&](const Object& canonical) {
    return Replicas{static_cast<std::int64_t>(count.number()),
                    requirements.is_null() ? std::nullopt : std::optional(canonical)};
  });
}

Result<Json> Script::components(const Json& object) const {
  auto result = first_result(*this, {.arguments = {&object}});
  if (!result || result->is_null()) {
    return result;
  }
  if (!is_lua_list(*result)) {
    return wrong_result("it must return a list or nil");
  }
  Json all = Json::array();
  for (const Json& item : std::as_const(*result)) {
    auto component = read_component(item);
    if (!component) {
      return component;
    }
    all.push_back(std::move(*component));
  }
  return all;
}

Result<Json> Script::revise(const Json& object, std::int64_t replicas) const {
  const Json count = replicas;
  return object_result(*this, {.arguments = {&object, &count}, .restores_empties = true});
}

Result<Json> Script::status(const Json& object) const {
  return object_result(*this, {.arguments = {&object}});
}

Result<Json> Script::aggregate(const Json& object, const Json& status_items) const {
  return object_result(*this, {.arguments = {&object, &status_items}});
}

Result<bool> Script::is_healthy(const Json& object) const {
  const auto result = first_result(*this, {.arguments = {&object}});
  if (result && !result->is_boolean()) {
    return wrong_result("it must return true or false");
  }
  return result.map([](const Json& healthy) { return healthy.flag(); });
}

Result<std::vector<Dependency>> Script::dependencies(const Json& object) const {
  const auto result = first_result(*this, {.arguments = {&object}});
  if (!result) {
    return fail(result.error());
  }
  if (!is_lua_list(*result)) {
    return wrong_result("it must return a list");
  }
  if (result->size() > k_max_dependencies) {
    return wrong_result(fmt::format("it names more than {} dependencies", k_max_dependencies));
  }
  std::vector<Dependency> found;
  for (const Json& item : *result) {
    Dependency one{text_at(item, "apiVersion"), text_at(item, "kind"), text_at(item, "namespace"),
                   text_at(item, "name")};
    const Json& selector = at(item, "labelSelector");
    if (one.name.empty() && selector.is_object() && kubeio::read_selector(selector)) {
      one.selector = Object(selector);
    }
    if (one.api_version.empty() || one.kind.empty() || (one.name.empty() && !one.selector)) {
      return wrong_result(
          "each dependency needs apiVersion, kind, and a name or a valid labelSelector");
    }
    one.source = customization.name();
    found.push_back(std::move(one));
  }
  return found;
}

}  // namespace core
