#pragma once

#include <string>

// The Lua code that sandboxes a script's standard library and makes it behave like that of
// gopher-lua, the Lua implementation that Karmada uses.
namespace core {

/// A Lua chunk that removes from Lua 5.2's libraries everything that reaches outside the state, and
/// makes the rest behave as in gopher-lua. Its arguments are the `kube` module, the metatable of
/// every table that a script sees, and nil or a function that takes what the script prints. It
/// returns the helpers that `rewrite_gopher_lua` relies on.
[[nodiscard]] const std::string& lua_library();

}  // namespace core
