#pragma once

#include <string>
#include <vector>

#include "core/api/aliases.hpp"

// Runs one function of a user's Lua script in a sandbox. Karmada's counterpart is the `luavm`
// package.
namespace core {

struct LuaCall {
  std::string source;
  std::string function;  ///< If this is empty, the script is only compiled.
  std::vector<const Json*> arguments;
  /// Lua cannot tell an empty list from an empty map, so an empty table inside a result is normally
  /// dropped. If this is set and an argument has an empty list or map at the same path, the table
  /// becomes that list or map instead.
  bool restores_empties = false;
  /// Runs the script's top level and checks that `function` is defined, but does not call it.
  bool only_loads = false;
  /// If not null, receives the first 64 KiB that the script prints, also if the script then raises
  /// an error.
  std::string* printed = nullptr;
};

/// Runs a user's script in a new Lua state that has limited memory and no access to anything
/// outside itself, and calls one of its functions. Returns an array of the function's first two
/// results. There is no time limit here, so the core calls this only through `script_runner`.
[[nodiscard]] Result<Json> run_lua(const LuaCall& call);

}  // namespace core
