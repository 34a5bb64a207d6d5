#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "core/interpreter/interpreter.hpp"
#include "core/interpreter/script_runner.hpp"
#include "kubeio/base/text.hpp"

// The interpreter for one kind, with the operations of Karmada's ResourceInterpreter. It is put
// together from the built-in interpreters and users' Lua scripts.
namespace core {

/// The Lua functions that a customization can supply.
namespace scripts {
inline constexpr const char* k_get_replicas = "GetReplicas";
inline constexpr const char* k_get_components = "GetComponents";
inline constexpr const char* k_revise_replica = "ReviseReplica";
inline constexpr const char* k_get_dependencies = "GetDependencies";
inline constexpr const char* k_retain = "Retain";
inline constexpr const char* k_interpret_health = "InterpretHealth";
inline constexpr const char* k_reflect_status = "ReflectStatus";
inline constexpr const char* k_aggregate_status = "AggregateStatus";
}  // namespace scripts

/// The operations for one kind. An empty function means that the operation does not apply to the
/// kind.
struct Interpreter {
  std::function<Result<Replicas>(const Object& resource_template)> replicas;
  std::function<Result<>(Json& manifest, std::int64_t replicas)> revise_replicas;
  std::function<Result<std::vector<Dependency>>(const Object& resource_template)> dependencies;
  /// Copies into `desired` the fields that the member has set itself, so that an update keeps them.
  std::function<Result<>(Json& desired, const Object& live)> retain;
  std::function<Result<bool>(const Object& live)> is_healthy;
  /// The part of the object's status that its Work reports, or JSON null for none. If this function
  /// is empty, the Work reports the whole status.
  std::function<Result<Json>(const Object& live)> reflect_status;
  /// The template's new status, given a binding's `aggregatedStatus`.
  std::function<Result<Json>(const Object& resource_template, const Json& reports, Time now)>
      aggregate_status;

  std::vector<std::string> scripts;             ///< The functions that customizations supply.
  std::vector<std::string> dependency_sources;  ///< The customizations that have `GetDependencies`.
  std::string aggregation_script_hash;  ///< A hash of the AggregateStatus script, if there is one.
  /// The functions that a binding or Work has recorded and that no customization supplies any more.
  /// See removed_scripts.hpp.
  std::vector<std::string> removed_scripts;
  bool forgets_removed_scripts = false;  ///< A customization has `k_forget_scripts_annotation`.

  [[nodiscard]] bool has_removed_script(const char* function) const {
    return kubeio::contains(removed_scripts, function);
  }
};

/// The built-in interpreter for the kind, with users' scripts replacing its operations. The result
/// is unknown in the cases that interpreter.hpp lists. The scripts run through `view`, so the
/// result must not outlive the view.
[[nodiscard]] Required<Interpreter> interpreter_for(View& view, const std::string& api_version,
                                                    const std::string& kind);

/// The built-in interpreter for the kind. It has no operations if musterctl does not know the kind.
[[nodiscard]] Interpreter built_in_interpreter(const std::string& api_version,
                                               const std::string& kind);

/// Sorts with `comes_before`, and removes duplicates.
[[nodiscard]] std::vector<Dependency> sorted_dependencies(std::vector<Dependency> dependencies);

// The sources of an interpreter.

[[nodiscard]] Interpreter native_interpreter(const std::string& api_version,
                                             const std::string& kind);
[[nodiscard]] Interpreter flink_interpreter();
/// If several customizations have a script for one operation, the first of them wins. The exception
/// is GetDependencies, where the results of all scripts are combined.
void add_scripts(Interpreter& interpreter, const Objects& customizations,
                 const ScriptRunner& runner);

}  // namespace core
