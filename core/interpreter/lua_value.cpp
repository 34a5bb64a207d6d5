#include "core/interpreter/lua_value.hpp"

#include <cmath>
#include <map>
#include <string>

#include <lua.hpp>

namespace core {
namespace {

constexpr int k_max_depth = 100;
/// Well above the size of object that an API server stores. Without this limit, a value that refers
/// to the same table many times could expand to any size.
constexpr std::size_t k_max_size = 8U << 20U;
constexpr std::size_t k_size_of_a_value = 16;

class ValueReader {
 public:
  ValueReader(lua_State* lua, const std::vector<const Json*>& shapes) : m_lua(lua) {
    for (const Json* shape : shapes) {
      note_empties(*shape, "");
    }
  }

  Result<Json> read(int index, const std::string& path, int depth) {
    m_size += k_size_of_a_value;
    if (m_size > k_max_size || depth > k_max_depth) {
      return fail({.cause = "a value is too large or too deep, or contains itself"});
    }
    switch (lua_type(m_lua, index)) {
      case LUA_TNIL:
        return Json();
      case LUA_TBOOLEAN:
        return Json(lua_toboolean(m_lua, index) != 0);
      case LUA_TNUMBER:
        return read_number(lua_tonumber(m_lua, index));
      case LUA_TSTRING:
        return Json(read_string(index));
      case LUA_TTABLE:
        return read_table(index, path, depth);
      default:
        return fail({.cause = std::string("JSON cannot hold a ") + luaL_typename(m_lua, index)});
    }
  }

 private:
  /// Records the path of each empty list and map. A path has no list indexes, so that it still
  /// matches an item that a script has moved.
  void note_empties(const Json& json, const std::string& path) {
    if (!json.is_structured()) {
      return;
    }
    if (json.empty() && (json.is_object() || !m_empties.contains(path))) {
      m_empties[path] = json;
    }
    for (auto entry = json.begin(); entry != json.end(); ++entry) {
      note_empties(*entry, json.is_object() ? path + '\0' + entry.key() : path);
    }
  }

  static Result<Json> read_number(double number) {
    if (!std::isfinite(number)) {
      return fail({.cause = "a number is not finite"});
    }
    const bool is_integer = std::trunc(number) == number && std::abs(number) < 0x1p63;
    return is_integer ? Json(static_cast<std::int64_t>(number)) : Json(number);
  }

  std::string read_string(int index) {
    std::size_t length = 0;
    const char* text = lua_tolstring(m_lua, index, &length);
    m_size += length;
    return {text, length};
  }

  Result<Json> read_table(int index, const std::string& path, int depth) {
    Json fields = Json::object();
    std::map<double, Json> items;
    bool has_names = false;
    for (lua_pushnil(m_lua); lua_next(m_lua, index) != 0; lua_pop(m_lua, 1)) {
      const int value = lua_gettop(m_lua);
      const bool is_named = lua_type(m_lua, value - 1) == LUA_TSTRING;
      const std::string key = is_named ? read_string(value - 1) : "";
      const std::string place = is_named && !m_empties.empty() ? path + '\0' + key : path;
      auto item = read(value, place, depth + 1);
      if (!item) {
        return item;
      }
      if (is_empty_table(value)) {
        const auto shape = m_empties.find(place);
        *item = shape == m_empties.end() ? Json() : shape->second;
      }
      has_names = has_names || is_named;
      if (!is_named) {
        // A key that is neither a string nor a number becomes position 0, which is rejected below.
        items[lua_tonumber(m_lua, value - 1)] = std::move(*item);
      } else if (!item->is_null()) {
        fields[key] = std::move(*item);
      }
    }
    Json list = Json::array();
    double position = 0;
    for (auto& [key, item] : items) {
      if (has_names || key != ++position) {
        return fail({.cause = "a table is neither a list without gaps nor a map of strings"});
      }
      if (!item.is_null()) {
        list.push_back(std::move(item));
      }
    }
    return items.empty() ? std::move(fields) : std::move(list);
  }

  bool is_empty_table(int index) {
    if (!lua_istable(m_lua, index)) {
      return false;
    }
    const int top = lua_gettop(m_lua);
    lua_pushnil(m_lua);
    const bool is_empty = lua_next(m_lua, index) == 0;
    lua_settop(m_lua, top);
    return is_empty;
  }

  lua_State* m_lua;
  std::map<std::string, Json> m_empties;
  std::size_t m_size = 0;
};

void push_string(lua_State* lua, const std::string& text) {
  lua_pushlstring(lua, text.data(), text.size());
}

}  // namespace

void push_json(lua_State* lua, const Json& value) {
  luaL_checkstack(lua, 3, "an object is too deep");
  if (value.is_object()) {
    lua_newtable(lua);
    luaL_setmetatable(lua, k_table_metatable);
    for (const auto& [key, field] : value.items()) {
      push_string(lua, key);
      push_json(lua, field);
      lua_rawset(lua, -3);
    }
  } else if (value.is_array()) {
    lua_newtable(lua);
    luaL_setmetatable(lua, k_table_metatable);
    int position = 0;
    for (const Json& item : value) {
      if (!item.is_null()) {
        push_json(lua, item);
        lua_rawseti(lua, -2, ++position);
      }
    }
  } else if (value.is_string()) {
    push_string(lua, value.text());
  } else if (value.is_number()) {
    lua_pushnumber(lua, value.number());
  } else if (value.is_boolean()) {
    lua_pushboolean(lua, value.flag() ? 1 : 0);
  } else {
    lua_pushnil(lua);
  }
}

void reserve_for_reading(lua_State* lua) {
  luaL_checkstack(lua, (2 * k_max_depth) + 8, "too many values");
}

Result<Json> read_json(lua_State* lua, int index, const std::vector<const Json*>& shapes) {
  const int top = lua_gettop(lua);
  auto value = ValueReader(lua, shapes).read(index, "", 0);
  lua_settop(lua, top);
  return value;
}

}  // namespace core
