#pragma once

#include <string>

#include "core/api/binding.hpp"
#include "core/interpreter/rule.hpp"

// A script that is removed from a ResourceInterpreterCustomization, or deleted with one, leaves its
// answer unknown. Bindings and Works therefore record which scripts have applied to them, and a
// recorded script that no customization supplies counts as a script that fails.
namespace core {

/// On a binding or a Work: the names of the Lua functions, with commas between them.
inline constexpr const char* k_scripts_annotation = "musterctl.karmada.io/interpreter-scripts";
/// On a customization: `"true"` declares that the scripts removed for its kind are not coming back.
inline constexpr const char* k_forget_scripts_annotation =
    "musterctl.karmada.io/forget-removed-scripts";

/// The reason of the Event, and of a removed script's error.
inline constexpr const char* k_script_removed = "ScriptRemoved";

/// The rule of the binding's kind, in which each removed script fails. Never absent.
[[nodiscard]] Observed<Rule> rule_for(View& view, const Binding& binding);
/// The same for a rule that is at hand, by the record on a binding or a Work.
[[nodiscard]] Rule with_removed_scripts(Rule rule, const Object& holder);

/// What `k_scripts_annotation` should be on a binding, given what the holder has recorded so far.
[[nodiscard]] std::string scripts_for_binding(const Rule& rule, const Object& holder);
/// The same for a Work, which records only the scripts that run against the member's object.
[[nodiscard]] std::string scripts_for_work(const Rule& rule, const Object& holder);

/// Says which scripts are missing, and the two ways to go on.
[[nodiscard]] std::string describe_removed_scripts(const std::vector<std::string>& functions);

}  // namespace core
