#pragma once

#include <vector>

#include "core/api/aliases.hpp"

struct lua_State;

// Lua reports errors by longjmp, which runs no destructors. So each function here either may raise
// one and owns nothing, or owns things and cannot raise one.
namespace core {

/// The registry's name for the metatable that `push_json` gives to each table.
inline constexpr const char* k_table_metatable = "table";

/// May raise a Lua error.
void push_json(lua_State* lua, const Json& value);

/// Makes the room on the stack that `read_json` needs. May raise a Lua error.
void reserve_for_reading(lua_State* lua);
/// The value at an absolute index. An empty table becomes what `shapes` have at its place. Raises
/// no Lua error.
[[nodiscard]] Result<Json> read_json(lua_State* lua, int index,
                                     const std::vector<const Json*>& shapes);

}  // namespace core
