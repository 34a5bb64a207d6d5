#pragma once

#include <vector>

#include "core/api/aliases.hpp"

struct lua_State;

// Converts between JSON values and Lua values.
//
// Lua reports errors by longjmp, which runs no destructors. So a function here that may raise a Lua
// error owns no C++ object, and a function that owns C++ objects never raises a Lua error.
namespace core {

/// The name, in the Lua registry, of the metatable that `push_json` gives to each table.
inline constexpr const char* k_table_metatable = "table";

/// May raise a Lua error.
void push_json(lua_State* lua, const Json& value);

/// Reserves the stack space that `read_json` needs. May raise a Lua error.
void reserve_for_reading(lua_State* lua);
/// Converts the value at an absolute stack index. A nested empty table becomes the empty list or
/// map that one of `shapes` has at the same path, and is dropped otherwise. Raises no Lua error.
[[nodiscard]] Result<Json> read_json(lua_State* lua, int index,
                                     const std::vector<const Json*>& shapes);

}  // namespace core
