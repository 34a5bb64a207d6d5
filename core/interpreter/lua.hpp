#pragma once

#include <string>
#include <vector>

#include "core/api/aliases.hpp"

namespace core {

struct LuaCall {
  std::string source;
  std::string function;  ///< Without one, the script is only compiled.
  std::vector<const Json*> arguments;
  /// Lua cannot tell an empty list from an empty map, so an empty table inside a result is left
  /// out. With this, it is what an argument has at the same place, if that is empty too.
  bool restores_empties = false;
};

/// Runs a user's script in a new Lua state that reaches nothing outside itself, with bounded
/// memory, and calls one of its functions. Gives an array of its first two results. It may never
/// return, so the core calls it only through `script_runner`.
[[nodiscard]] Result<Json> run_lua(const LuaCall& call);

}  // namespace core
