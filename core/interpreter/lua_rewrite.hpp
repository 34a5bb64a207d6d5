#pragma once

#include <string>
#include <string_view>

namespace core {

/// Turns a script for Karmada's gopher-lua into Lua 5.2 that does the same, line for line. The
/// chunk takes the four helpers that `lua_library` returns. Text that is no Lua passes through,
/// for the compiler to refuse.
///
/// | written          | becomes                          | since in gopher-lua                |
/// |------------------|----------------------------------|------------------------------------|
/// | `{a = 1}`        | `(__table{[__key"a"] = 1})`      | keys keep the order of insertion   |
/// | `a .. b`         | `a .. __join .. b`               | a number keeps all of its digits   |
/// | `function(...)`  | the same, with a local `arg`     | Lua 5.1's `arg` is there           |
/// | `"\."`           | `"."`                            | an unknown escape is its character |
[[nodiscard]] std::string rewrite_gopher_lua(std::string_view source);

}  // namespace core
