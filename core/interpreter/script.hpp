#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "core/interpreter/kind_interpreter.hpp"

// One Lua script of a ResourceInterpreterCustomization: calls it, and checks what it returns.
namespace core {

/// One of Karmada's InterpreterOperations.
struct InterpreterOperation {
  enum class Id { retain, replicas, components, revise, status, aggregate, health, dependencies };

  Id id;
  const char* name;
  const char* field;     ///< The key in `spec.customizations` that holds the script.
  const char* function;  ///< The Lua function that the script must define.
};

/// In the order in which karmadactl lists them.
inline constexpr auto k_interpreter_operations = [] {
  using Id = InterpreterOperation::Id;
  return std::to_array<InterpreterOperation>({
      {Id::retain, "Retain", "retention", scripts::k_retain},
      {Id::replicas, "InterpretReplica", "replicaResource", scripts::k_get_replicas},
      {Id::components, "InterpretComponent", "componentResource", scripts::k_get_components},
      {Id::revise, "ReviseReplica", "replicaRevision", scripts::k_revise_replica},
      {Id::status, "InterpretStatus", "statusReflection", scripts::k_reflect_status},
      {Id::aggregate, "AggregateStatus", "statusAggregation", scripts::k_aggregate_status},
      {Id::health, "InterpretHealth", "healthInterpretation", scripts::k_interpret_health},
      {Id::dependencies, "InterpretDependency", "dependencyInterpretation",
       scripts::k_get_dependencies},
  });
}();

/// Call only the method that belongs to `operation`. An error's cause names neither the script nor
/// its customization, and begins with "script:LINE:" if Lua has raised the error.
struct Script {
  Object customization;
  InterpreterOperation operation;
  ScriptRunner runner;

  /// Empty if the customization has no script for the operation.
  [[nodiscard]] const std::string& source() const;
  /// "ResourceInterpreterCustomization NAME".
  [[nodiscard]] std::string owner() const;

  /// Runs the script's top level, and checks that it defines the operation's function.
  [[nodiscard]] Result<> load() const;

  [[nodiscard]] Result<Json> retain(const Json& desired, const Json& observed) const;
  [[nodiscard]] Result<Replicas> replicas(const Json& object) const;
  /// A binding's `spec.components`, or JSON null if the script returns nil.
  [[nodiscard]] Result<Json> components(const Json& object) const;
  [[nodiscard]] Result<Json> revise(const Json& object, std::int64_t replicas) const;
  [[nodiscard]] Result<Json> status(const Json& object) const;
  /// Returns the whole object.
  [[nodiscard]] Result<Json> aggregate(const Json& object, const Json& status_items) const;
  [[nodiscard]] Result<bool> is_healthy(const Json& object) const;
  [[nodiscard]] Result<std::vector<Dependency>> dependencies(const Json& object) const;
};

}  // namespace core
