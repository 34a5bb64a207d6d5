#pragma once

#include <map>
#include <string>
#include <string_view>

// Rewrites a script's source where Lua 5.2 would behave differently from gopher-lua, the Lua
// implementation that Karmada uses.
namespace core {

/// Turns a gopher-lua script into equivalent Lua 5.2 with the same line numbers. The resulting
/// chunk takes as arguments the four helpers that `lua_library` returns. Text that is not valid Lua
/// is passed through, for the compiler to reject.
///
/// | written          | becomes                          | since in gopher-lua                |
/// |------------------|----------------------------------|------------------------------------|
/// | `{a = 1}`        | `(__table{[__key"a"] = 1})`      | keys keep the order of insertion   |
/// | `a .. b`         | `a .. __join .. b`               | a number keeps all of its digits   |
/// | `function(...)`  | the same, with a local `arg`     | Lua 5.1's `arg` is there           |
/// | `"\."`           | `"."`                            | an unknown escape is its character |
[[nodiscard]] std::string rewrite_gopher_lua(std::string_view source);

/// The library functions that the script names and that only musterctl's Lua has, each with the
/// line of its first use.
[[nodiscard]] std::map<std::string, int> names_missing_in_karmada(std::string_view source);

}  // namespace core
