#pragma once

#include <string>

#include "core/api/binding.hpp"
#include "core/interpreter/kind_interpreter.hpp"

// Detects interpreter scripts that have been removed from a ResourceInterpreterCustomization, or
// deleted with it. Such a script's result must count as unknown, and not as "no replicas" or "no
// dependencies". Bindings and Works therefore record which scripts have applied to them, and a
// recorded script that no customization supplies is treated as a script that fails.
namespace core {

/// On a binding or a Work: a comma-separated list of the Lua functions that have applied to it.
inline constexpr const char* k_scripts_annotation = "musterctl.karmada.io/interpreter-scripts";
/// On a customization: `"true"` declares that the scripts removed for its kind were removed on
/// purpose.
inline constexpr const char* k_forget_scripts_annotation =
    "musterctl.karmada.io/forget-removed-scripts";

/// The reason of the Event, and of the error, for a removed script.
inline constexpr const char* k_script_removed = "ScriptRemoved";

/// The interpreter for the binding's kind, in which each removed script returns an error.
[[nodiscard]] Required<Interpreter> interpreter_for(View& view, const Binding& binding);
/// Makes each script fail that `holder`, a binding or a Work, has recorded and that no
/// customization supplies any more.
[[nodiscard]] Interpreter with_removed_scripts(Interpreter interpreter, const Object& holder);

/// The value of `k_scripts_annotation` for a binding: the kind's current scripts, and those that
/// `holder` has already recorded.
[[nodiscard]] std::string scripts_for_binding(const Interpreter& interpreter, const Object& holder);
/// The value for a Work, which records only the scripts that run against the member object.
[[nodiscard]] std::string scripts_for_work(const Interpreter& interpreter, const Object& holder);

/// A message that names the missing scripts and the two ways to resolve that.
[[nodiscard]] std::string describe_removed_scripts(const std::vector<std::string>& functions);

}  // namespace core
