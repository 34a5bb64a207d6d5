#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "core/interpreter/interpreter.hpp"
#include "core/interpreter/script_runner.hpp"
#include "kubeio/base/text.hpp"

namespace core {

/// The Lua functions that a customization can supply.
namespace scripts {
inline constexpr const char* k_get_replicas = "GetReplicas";
inline constexpr const char* k_revise_replica = "ReviseReplica";
inline constexpr const char* k_get_dependencies = "GetDependencies";
inline constexpr const char* k_retain = "Retain";
inline constexpr const char* k_interpret_health = "InterpretHealth";
inline constexpr const char* k_reflect_status = "ReflectStatus";
inline constexpr const char* k_aggregate_status = "AggregateStatus";
}  // namespace scripts

/// All that depends on one kind. What is left empty does not apply to it.
struct Rule {
  std::function<Result<Replicas>(const Object& resource_template)> replicas;
  std::function<Result<>(Json& manifest, std::int64_t replicas)> revise_replicas;
  std::function<Result<std::vector<Dependency>>(const Object& resource_template)> dependencies;
  /// Puts into an update what the member has decided for itself.
  std::function<Result<>(Json& desired, const Object& live)> retain;
  std::function<Result<bool>(const Object& live)> is_healthy;
  /// What a Work reports of the object's status, or a null. Without it, the whole status.
  std::function<Result<Json>(const Object& live)> reflect_status;
  /// The template's new status, given a binding's `aggregatedStatus`.
  std::function<Result<Json>(const Object& resource_template, const Json& reports, Time now)>
      gather_status;

  std::vector<std::string> scripts;             ///< The functions that customizations supply.
  std::vector<std::string> dependency_sources;  ///< The customizations that have `GetDependencies`.
  std::string aggregation_version;  ///< Tells one `AggregateStatus` script from another.
  /// The functions that applied to one binding or Work and have gone. See removed_scripts.hpp.
  std::vector<std::string> removed_scripts;
  bool forgets_removed_scripts = false;

  [[nodiscard]] bool has_lost(const char* function) const {
    return kubeio::contains(removed_scripts, function);
  }
};

/// The built-in rule, with users' scripts in place of its parts. Unknown as interpreter.hpp
/// describes, and never absent. Its scripts run through the view, which it must not outlive.
[[nodiscard]] Observed<Rule> rule_for(View& view, const std::string& api_version,
                                      const std::string& kind);

// The sources of rules. Each fills in the parts that it has for the kind.

void add_workload_rule(Rule& rule, const std::string& api_version, const std::string& kind);
void add_retention_rule(Rule& rule, const std::string& api_version, const std::string& kind);
void add_status_rule(Rule& rule, const std::string& api_version, const std::string& kind);
void add_gathering_rule(Rule& rule, const std::string& api_version, const std::string& kind);
void add_flink_rule(Rule& rule, const std::string& api_version, const std::string& kind);
/// The first customization that has a script wins, except that dependencies add up.
void add_scripts(Rule& rule, const Objects& customizations, const ScriptRunner& runner);

}  // namespace core
