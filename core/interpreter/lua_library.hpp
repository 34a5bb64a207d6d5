#pragma once

#include <string>

namespace core {

/// A Lua chunk that takes from Lua 5.2's libraries all that reaches outside the state, and makes
/// the rest behave as Karmada's gopher-lua does. It takes the `kube` module and the metatable of
/// every table that a script sees, and returns the helpers of `rewrite_gopher_lua`.
[[nodiscard]] const std::string& lua_library();

}  // namespace core
