#include "core/interpreter/lua.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <string_view>

#include <lua.hpp>

#include "core/interpreter/lua_kube.hpp"
#include "core/interpreter/lua_library.hpp"
#include "core/interpreter/lua_rewrite.hpp"
#include "core/interpreter/lua_value.hpp"

// Lua reports errors by longjmp, which runs no destructors. A function that Lua calls therefore
// owns no C++ object. Anything with a destructor lives in `Run`, or in a helper that raises no Lua
// error.
namespace core {
namespace {

constexpr std::size_t k_max_memory = 128U << 20U;
constexpr std::size_t k_max_message = 300;
constexpr std::size_t k_max_printed = 64U << 10U;

struct Run {
  const LuaCall& call;
  std::string source = rewrite_gopher_lua(call.source);
  std::vector<const Json*> shapes =
      call.restores_empties ? call.arguments : std::vector<const Json*>();
  std::size_t memory = 0;
  Result<Json> value;  ///< The value most recently passed between Lua and C++.
};

Run& run_of(lua_State* lua) {
  void* run = nullptr;
  lua_getallocf(lua, &run);
  return *static_cast<Run*>(run);
}

void* allocate(void* context, void* block, std::size_t old_size, std::size_t size) {
  Run& run = *static_cast<Run*>(context);
  old_size = block == nullptr ? 0 : old_size;  // For a new block, `old_size` is a type tag.
  if (size == 0) {
    run.memory -= old_size;
    std::free(block);
    return nullptr;
  }
  if (size > old_size && size - old_size > k_max_memory - run.memory) {
    return nullptr;
  }
  void* moved = std::realloc(block, size);
  if (moved != nullptr) {
    run.memory = run.memory - old_size + size;
  }
  return moved;
}

/// Converts the whole stack to a JSON array. Raises no Lua error.
Result<Json> read_stack(lua_State* lua, const std::vector<const Json*>& shapes) {
  Json values = Json::array();
  for (int index = 1; index <= lua_gettop(lua); ++index) {
    auto value = read_json(lua, index, shapes);
    if (!value) {
      return value;
    }
    values.push_back(std::move(*value));
  }
  return values;
}

int call_kube(lua_State* lua) {
  constexpr int k_max_arguments = 2;
  const KubeFunction& function = kube_functions()[lua_tointeger(lua, lua_upvalueindex(1))];
  // Arguments are copied out of the Lua state, and the copies do not count towards the memory
  // limit. So only the first two arguments may be tables or long strings.
  for (int index = k_max_arguments + 1; index <= lua_gettop(lua); ++index) {
    luaL_argcheck(lua, !lua_istable(lua, index) && lua_rawlen(lua, index) < k_max_message, index,
                  "quantity expected");
  }
  Run& run = run_of(lua);
  reserve_for_reading(lua);
  run.value = read_stack(lua, {}).and_then(function.call);
  if (!run.value) {
    return luaL_error(lua, "kube.%s: %s", function.name, run.value.error().cause.c_str());
  }
  push_json(lua, *run.value);
  return 1;
}

int record_printed(lua_State* lua) {
  std::size_t length = 0;
  const char* text = luaL_checklstring(lua, 1, &length);
  std::string& printed = *run_of(lua).call.printed;
  printed.append(text, std::min(length, k_max_printed - printed.size()));
  return 0;
}

void load(lua_State* lua, std::string_view source, const char* name) {
  if (luaL_loadbufferx(lua, source.data(), source.size(), name, "t") != LUA_OK) {
    lua_error(lua);
  }
}

/// The error handler. It rewrites an error raised in `lua_library` to name the line of the user's
/// script that made the call.
int locate_error(lua_State* lua) {
  const char* message = lua_type(lua, 1) == LUA_TSTRING ? lua_tostring(lua, 1) : "";
  const char* rest = std::strstr(message, ": ");
  if (!std::string_view(message).starts_with("library:") || rest == nullptr) {
    return 1;
  }
  lua_Debug frame{};
  for (int level = 1; lua_getstack(lua, level, &frame) != 0; ++level) {
    lua_getinfo(lua, "Sl", &frame);
    if (std::string_view(frame.source) == "=script") {
      lua_pushfstring(lua, "script:%d%s", frame.currentline, rest);
      return 1;
    }
  }
  lua_pushfstring(lua, "script%s", rest);  // A tail call leaves no frame.
  return 1;
}

/// Sets up the sandboxed libraries, and pushes the helpers that a rewritten script takes as
/// arguments.
void open_libraries(lua_State* lua) {
  for (const luaL_Reg& library : {luaL_Reg{"_G", luaopen_base},
                                  {"coroutine", luaopen_coroutine},
                                  {"table", luaopen_table},
                                  {"string", luaopen_string},
                                  {"math", luaopen_math},
                                  {"os", luaopen_os}}) {
    luaL_requiref(lua, library.name, library.func, 1);
    lua_pop(lua, 1);
  }
  load(lua, lua_library(), "=library");
  lua_newtable(lua);
  for (std::size_t i = 0; i < kube_functions().size(); ++i) {
    lua_pushinteger(lua, static_cast<lua_Integer>(i));
    lua_pushcclosure(lua, call_kube, 1);
    lua_setfield(lua, -2, kube_functions()[i].name);
  }
  luaL_newmetatable(lua, k_table_metatable);
  if (run_of(lua).call.printed != nullptr) {
    lua_pushcfunction(lua, record_printed);
  } else {
    lua_pushnil(lua);
  }
  lua_call(lua, 3, LUA_MULTRET);
}

int run_protected(lua_State* lua) {
  Run& run = run_of(lua);
  load(lua, run.source, "=script");
  if (run.call.function.empty()) {
    return 0;
  }
  open_libraries(lua);
  lua_call(lua, lua_gettop(lua) - 1, 0);
  lua_getglobal(lua, run.call.function.c_str());
  if (!lua_isfunction(lua, -1)) {
    return luaL_error(lua, "the script defines no such function");
  }
  if (run.call.only_loads) {
    return 0;
  }
  for (const Json* argument : run.call.arguments) {
    push_json(lua, *argument);
  }
  lua_call(lua, static_cast<int>(run.call.arguments.size()), 2);
  reserve_for_reading(lua);
  run.value = read_stack(lua, run.shapes);
  return 0;
}

}  // namespace

Result<Json> run_lua(const LuaCall& call) {
  Run run{.call = call};
  const std::unique_ptr<lua_State, void (*)(lua_State*)> lua(lua_newstate(allocate, &run),
                                                             lua_close);
  int status = LUA_ERRMEM;
  if (lua) {
    lua_pushcfunction(lua.get(), locate_error);
    lua_pushcfunction(lua.get(), run_protected);
    status = lua_pcall(lua.get(), 0, 0, 1);
  }
  if (status == LUA_ERRMEM) {
    return fail({.cause = "it used too much memory"});
  }
  if (status != LUA_OK) {
    const bool has_text = lua_type(lua.get(), -1) == LUA_TSTRING;
    const std::string_view message = has_text ? lua_tostring(lua.get(), -1) : "it raised an error";
    return fail({.cause = std::string(message.substr(0, k_max_message))});
  }
  return std::move(run.value);
}

}  // namespace core
