#include "core/execution/lua.hpp"

#include <chrono>
#include <cstdlib>
#include <ctime>
#include <memory>
#include <string_view>

#include <lua.hpp>

#include "core/execution/lua_kube.hpp"
#include "core/execution/lua_value.hpp"

// Lua reports errors by longjmp, which runs no destructors. A function that Lua calls therefore
// owns nothing: what needs a destructor lives in the Run, or in a helper that cannot raise.
namespace core {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::size_t k_max_memory = 64U << 20U;
constexpr std::size_t k_large_block = 64U << 10U;
/// A script holds up the event loop, so one that spins is stopped long before the time limit.
constexpr std::int64_t k_max_instructions = 10'000'000;
constexpr int k_instructions_per_check = 100;
constexpr auto k_max_time = 1s;
constexpr std::size_t k_max_message = 300;

/// Takes away all that reaches outside the state, and bounds the library functions that could run
/// for long in C, where no hook fires. It is given the `kube` module.
constexpr std::string_view k_prelude = R"lua(
local modules = {kube = ..., string = string, table = table, math = math}
os = {time = os.time, date = os.date}
modules.os = os
for _, name in ipairs{"collectgarbage", "dofile", "gcinfo", "getfenv", "getmetatable", "load",
    "loadfile", "loadstring", "newproxy", "rawequal", "rawget", "rawset", "setfenv",
    "setmetatable"} do
  _G[name] = nil
end
string.dump, string.gfind = nil, nil
function print() end
function require(name)
  return modules[name] or error("there is no module " .. tostring(name), 2)
end

local find, gmatch, sub, rep = string.find, string.gmatch, string.sub, string.rep
local insert, sort, error, select, tostring = table.insert, table.sort, error, select, tostring

local function end_of_item(pattern, i)
  local first = sub(pattern, i, i)
  if first ~= "[" then return first == "%" and i + 1 or i end
  i = i + (sub(pattern, i + 1, i + 1) == "^" and 2 or 1)
  repeat
    i = i + (sub(pattern, i, i) == "%" and 2 or 1)
  until i > #pattern or sub(pattern, i, i) == "]"
  return i
end

-- A repeated item can backtrack over the longest run of what it matches, and no further.
local function worst_case(text, pattern, can_anchor)
  local anchored = can_anchor and sub(pattern, 1, 1) == "^"
  local steps, pending, i = (anchored and 1 or #text + 1) * #pattern, 1, anchored and 2 or 1
  while i <= #pattern do
    local last = end_of_item(pattern, i)
    local item, after = sub(pattern, i, last), sub(pattern, last + 1, last + 1)
    if item ~= "(" and item ~= ")" then
      steps, pending = steps * pending, 1
      if item == "%b" or find(item, "^%%%d") then
        steps, last = steps * (#text + 1), item == "%b" and last + 2 or last
      elseif after == "?" then
        pending, last = 2, last + 1
      elseif after == "*" or after == "+" or after == "-" then
        for from, to in gmatch(text, "()" .. item .. "+()") do
          if to - from >= pending then pending = to - from + 1 end
        end
        last = last + 1
      end
    end
    i = last + 1
  end
  return steps
end

for _, name in ipairs{"find", "gmatch", "gsub", "match"} do
  local original = string[name]
  string[name] = function(text, pattern, third, fourth)
    local t, p, plain = tostring(text), tostring(pattern), name == "find" and fourth
    if #t * #p > 1e9 or not plain and (#p > 512 or find(p, "%z")
        or worst_case(t, p, name ~= "gmatch") > 1e9) then
      error("the pattern could take too long on this text", 2)
    end
    return original(text, pattern, third, fourth)
  end
end
function string.rep(text, count) return text == "" and "" or rep(text, count) end
function table.sort(list, less) return sort(list, less or function(a, b) return a < b end) end
-- A few scattered keys can give a table a length of a billion, which these would walk in one call.
local function bounded(list)
  if #list > 2 ^ 22 then error("the list is too long", 3) end
  return list
end
local remove = table.remove
function table.remove(list, ...) return remove(bounded(list), ...) end
function table.insert(list, ...)
  if select("#", ...) > 1 and not (... + 0 >= 0 and ... + 0 < 2 ^ 31) then
    error("the position is out of bounds", 2)
  end
  return insert(bounded(list), ...)
end
)lua";

struct Run {
  const LuaCall& call;
  std::clock_t started = std::clock();
  Clock::time_point next_check = Clock::now() + k_max_time;
  std::size_t memory = 0;
  std::int64_t instructions = 0;
  bool is_overdue = false;
  Result<Json> value;  ///< The latest to cross between Lua and C++.
};

/// It goes by processor time, so that a busy machine fails no script. That is slow to read, so it
/// is read only when it could have run out.
bool is_out_of_time(Run& run) {
  if (Clock::now() < run.next_check) {
    return false;
  }
  const auto used = std::chrono::milliseconds((std::clock() - run.started) * 1000 / CLOCKS_PER_SEC);
  run.next_check = Clock::now() + (k_max_time - used);
  return used >= k_max_time;
}

Run& run_of(lua_State* lua) {
  void* run = nullptr;
  lua_getallocf(lua, &run);
  return *static_cast<Run*>(run);
}

void* allocate(void* context, void* block, std::size_t old_size, std::size_t size) {
  Run& run = *static_cast<Run*>(context);
  if (size == 0) {
    run.memory -= old_size;
    std::free(block);
    return nullptr;
  }
  run.is_overdue = run.is_overdue || (size > k_large_block && is_out_of_time(run));
  if (size > old_size && (run.is_overdue || size - old_size > k_max_memory - run.memory)) {
    return nullptr;
  }
  void* moved = std::realloc(block, size);
  if (moved != nullptr) {
    run.memory = run.memory - old_size + size;
  }
  return moved;
}

void check_limits(lua_State* lua, lua_Debug* event) {
  Run& run = run_of(lua);
  run.instructions += event->event == LUA_HOOKCOUNT ? k_instructions_per_check : 0;
  if (run.is_overdue || run.instructions > k_max_instructions || is_out_of_time(run)) {
    run.is_overdue = true;
    // Every further instruction fails too, so catching this gains nothing. It is raised as a failed
    // allocation, because any other error would run an xpcall handler with hooks off.
    lua_sethook(lua, check_limits, LUA_MASKCOUNT, 1);
    lua_newuserdata(lua, 1);
  }
}

/// The whole stack as an array. Raises no Lua error.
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
  // Each table is copied out of the state, where its memory is not counted.
  for (int index = k_max_arguments + 1; index <= lua_gettop(lua); ++index) {
    luaL_argcheck(lua, !lua_istable(lua, index) && lua_objlen(lua, index) < k_max_message, index,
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

void load(lua_State* lua, std::string_view source, const char* name) {
  if (source.starts_with(LUA_SIGNATURE[0])) {
    luaL_error(lua, "compiled scripts are not accepted");
  }
  if (luaL_loadbuffer(lua, source.data(), source.size(), name) != 0) {
    lua_error(lua);
  }
}

int run_protected(lua_State* lua) {
  Run& run = run_of(lua);
  for (const lua_CFunction open :
       {luaopen_base, luaopen_table, luaopen_string, luaopen_math, luaopen_os}) {
    lua_pushcfunction(lua, open);
    lua_call(lua, 0, 0);
  }
  lua_settop(lua, 0);
  load(lua, k_prelude, "=library");
  lua_newtable(lua);
  for (std::size_t i = 0; i < kube_functions().size(); ++i) {
    lua_pushinteger(lua, static_cast<lua_Integer>(i));
    lua_pushcclosure(lua, call_kube, 1);
    lua_setfield(lua, -2, kube_functions()[i].name);
  }
  lua_call(lua, 1, 0);

  lua_sethook(lua, check_limits, LUA_MASKCOUNT | LUA_MASKCALL, k_instructions_per_check);
  load(lua, run.call.source, "=script");
  lua_call(lua, 0, 0);
  lua_getglobal(lua, run.call.function);
  if (!lua_isfunction(lua, -1)) {
    return luaL_error(lua, "the script defines no such function");
  }
  for (const Json* argument : run.call.arguments) {
    push_json(lua, *argument);
  }
  lua_call(lua, static_cast<int>(run.call.arguments.size()), 2);
  reserve_for_reading(lua);
  run.value = read_stack(lua, run.call.shapes);
  return 0;
}

}  // namespace

Result<Json> run_lua(const LuaCall& call) {
  Run run{.call = call};
  const std::unique_ptr<lua_State, void (*)(lua_State*)> lua(lua_newstate(allocate, &run),
                                                             lua_close);
  const int status = lua ? lua_cpcall(lua.get(), run_protected, nullptr) : LUA_ERRMEM;
  if (run.is_overdue) {
    return fail({.cause = "it ran for too long"});
  }
  if (status == LUA_ERRMEM) {
    return fail({.cause = "it used too much memory"});
  }
  if (status != 0) {
    const bool has_text = lua_type(lua.get(), -1) == LUA_TSTRING;
    const std::string_view message = has_text ? lua_tostring(lua.get(), -1) : "it raised an error";
    return fail({.cause = std::string(message.substr(0, k_max_message))});
  }
  return std::move(run.value);
}

}  // namespace core
