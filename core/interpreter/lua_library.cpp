#include "core/interpreter/lua_library.hpp"

namespace core {
namespace {

constexpr const char* k_lua_sandbox = R"lua(
local kube, tracked, record_printed = ...
local error, select, type, rawset, setmetatable = error, select, type, rawset, setmetatable
local raw_next, raw_tonumber, raw_tostring = next, tonumber, tostring
local raw_sort, raw_concat, date, log = table.sort, table.concat, os.date, math.log
local byte, find, format, gsub = string.byte, string.find, string.format, string.gsub
local match, rep, sub = string.match, string.rep, string.sub
local modf, floor, min, infinity = math.modf, math.floor, math.min, math.huge

os = {time = os.time}
for _, name in ipairs{"collectgarbage", "dofile", "getmetatable", "load", "loadfile", "loadstring",
    "rawequal", "rawget", "rawlen", "rawset", "setmetatable"} do
  _G[name] = nil
end
string.dump = nil

local modules = {kube = kube, string = string, table = table, math = math, os = os}
function require(name)
  return modules[name] or error("there is no module " .. raw_tostring(name))
end

local function check(value, wanted)
  if type(value) ~= wanted then error(wanted .. " expected, got " .. type(value)) end
  return value
end
local function integer(value)
  return (modf(check(raw_tonumber(value) or value, "number")))
end
)lua";

constexpr const char* k_lua_text = R"lua(
-- Formats like Go's %g: with the fewest digits that parse back to the same number.
local function shortest(number)
  if number ~= number then return "NaN" end
  if number == infinity or number == -infinity then return number > 0 and "+Inf" or "-Inf" end
  for decimals = 0, 16 do
    local text = format("%." .. decimals .. "e", number)
    if raw_tonumber(text) == number then
      local exponent = raw_tonumber(match(text, "e(.*)"))
      if exponent < -4 or exponent >= 6 then return text end
      return format("%." .. (decimals > exponent and decimals - exponent or 0) .. "f", number)
    end
  end
end

local function text_of(value)
  if type(value) ~= "number" then return raw_tostring(value) end
  if value % 1 == 0 and value >= -2 ^ 63 and value < 2 ^ 63 then return format("%d", value) end
  return shortest(value)
end
tostring = text_of

function print(...)
  if not record_printed then return end
  local texts = {...}
  for i = 1, select("#", ...) do texts[i] = text_of(texts[i]) end
  record_printed(raw_concat(texts, "\t") .. "\n")
end

local function operand(value)
  if type(value) == "string" then return value end
  if type(value) == "number" then return text_of(value) end
  error("attempt to concatenate a " .. type(value) .. " value")
end

-- Lua runs both steps of `a .. join .. b` back to back, so one variable can hold the right operand.
local right
local half_joined = setmetatable({}, {__concat = function(left) return operand(left) .. right end})
local join = setmetatable({}, {__concat = function(_, value)
  right = operand(value)
  return half_joined
end})

-- gopher-lua parses text as a float only if it has a dot, so "1e3" is not a number.
function tonumber(value, base)
  if type(value) ~= "string" then return type(value) == "number" and value or nil end
  if find(value, ".", 1, true) then return raw_tonumber(value) end
  if base then return raw_tonumber(value, base) end
  if not find(value, "^%s*[-+]?%d+%s*$") and not find(value, "^%s*0[xX]%x+%s*$") then return nil end
  local number = raw_tonumber(value)
  return number >= -2 ^ 63 and number <= 2 ^ 63 and number or nil
end

local escapes = {["\a"] = "\\a", ["\b"] = "\\b", ["\f"] = "\\f", ["\n"] = "\\n", ["\r"] = "\\r",
  ["\t"] = "\\t", ["\v"] = "\\v", ["\\"] = "\\\\", ['"'] = '\\"'}
local function format_one(flags, verb, value)
  if type(value) == "number" and find(verb, "[cdioxX]") then
    local whole = modf(value)
    if whole < 0 and find(verb, "[oxX]") then return "-" .. format("%" .. flags .. verb, -whole) end
    return format("%" .. flags .. verb, whole)
  elseif type(value) == "number" and find(verb, "[eEfgG]") then
    if verb ~= "g" or find(flags, ".", 1, true) then return format("%" .. flags .. verb, value) end
    value = shortest(value)
  elseif verb == "q" then
    value = '"' .. gsub(text_of(value), '[%c"\\]', function(c)
      return escapes[c] or format("\\x%02x", byte(c))
    end) .. '"'
  elseif type(value) == "string" and find(verb, "[xX]") then
    value = gsub(value, ".", function(c) return format("%02" .. verb, byte(c)) end)
  elseif not find(verb, "[dstv]") then
    return "%!" .. verb .. "(" .. type(value) .. "=" .. text_of(value) .. ")"
  end
  local text, width, precision = text_of(value), match(flags, "(%d*)%.?(%d*)$")
  text = precision == "" and text or sub(text, 1, precision)
  local padding = (raw_tonumber(width) or 0) - #text
  if find(flags, "-", 1, true) then return text .. rep(" ", padding) end
  return rep(find(width, "^0") and "0" or " ", padding) .. text
end

function string.format(pattern, ...)
  local values, count, used = {...}, select("#", ...), 0
  return (gsub(pattern, "%%([-+ #0]*%d*%.?%d*)(.)", function(flags, verb)
    if verb == "%" then return "%" end
    used = used + 1
    return used > count and "%!" .. verb .. "(MISSING)" or format_one(flags, verb, values[used])
  end))
end

function string.rep(text, count) return text == "" and "" or rep(text, count) end
string.gfind = string.gmatch
function string.find(text, pattern, from, plain)
  return find(text, pattern, pattern ~= "" and from or nil, plain)
end
)lua";

constexpr const char* k_lua_order = R"lua(
-- Each table has a record: its highest index, and its other keys in the order of their insertion.
local records = setmetatable({}, {__mode = "k"})

local function is_index(key)
  return type(key) == "number" and key > 0 and key < 2 ^ 26 and key % 1 == 0
end

local function note(record, key)
  if is_index(key) then
    if key > record.last then record.last = key end
  elseif not record.places or not record.places[key] then
    record.places = record.places or {}
    record[#record + 1] = key
    record.places[key] = #record
  end
end

-- The keys of an object that the script was given count as inserted in alphabetical order.
local function record_of(t)
  if records[t] then return records[t] end
  local record, names = {last = 0}, {}
  for key in raw_next, check(t, "table") do
    if type(key) == "string" then names[#names + 1] = key else note(record, key) end
  end
  raw_sort(names)
  for i = 1, #names do note(record, names[i]) end
  records[setmetatable(t, tracked)] = record
  return record
end

function tracked.__newindex(t, key, value)
  local record = record_of(t)
  rawset(t, key, value)
  if value ~= nil then note(record, key) end
end

-- As in gopher-lua, a table's length is its highest index with a value, even if there are gaps.
local function length(t)
  local record = record_of(t)
  while record.last > 0 and t[record.last] == nil do record.last = record.last - 1 end
  return record.last
end
tracked.__len = length

local function ordered_next(t, key)
  local record, place = record_of(t), 0
  if key == nil or is_index(key) then
    for i = (key or 0) + 1, record.last do
      if t[i] ~= nil then return i, t[i] end
    end
  else
    place = record.places and record.places[key] or error("invalid key to 'next'")
  end
  for i = place + 1, #record do
    if t[record[i]] ~= nil then return record[i], t[record[i]] end
  end
  return nil
end
next = ordered_next
function pairs(t) return ordered_next, check(t, "table"), nil end

-- A constructor's keys are replaced by decreasing negative numbers, which record their order.
local keys, serial = {}, 0
local function key_of(key)
  serial = serial - 1
  keys[serial] = key
  return serial
end

local function construct(t)
  local serials
  for key in raw_next, t do
    if key < 0 then
      serials = serials or {}
      serials[#serials + 1] = -key
    end
  end
  if not serials then return setmetatable(t, tracked) end
  raw_sort(serials)
  local whole = setmetatable({}, tracked)
  for i = 1, #serials do
    local number = -serials[i]
    whole[keys[number]] = t[number]
    keys[number] = nil
  end
  for key, value in raw_next, t do
    if key > 0 then whole[key] = value end
  end
  return whole
end

local function arguments(...)
  local list = construct{...}
  list.n = select("#", ...)
  return list
end
)lua";

constexpr const char* k_lua_tables = R"lua(
table.getn, table.maxn, unpack = length, length, table.unpack

function table.insert(list, ...)
  local last, count, first, value = length(list), select("#", ...), ...
  if count == 0 then error("wrong number of arguments to 'insert'") end
  if count == 1 then
    list[last + 1] = first
    return
  end
  local position = integer(first)
  for i = position > 0 and last or position - 1, position, -1 do list[i + 1] = list[i] end
  list[position] = value
end

function table.remove(list, wanted)
  local last = length(list)
  local position = wanted and integer(wanted) > 0 and integer(wanted) or last
  if last == 0 or position > last then return nil end
  local removed = list[position]
  for i = position, last do list[i] = list[i + 1] end
  return removed
end

function table.concat(list, separator, from, to)
  local last, texts = length(list), {}
  for i = from and integer(from) > 0 and integer(from) or 1, min(integer(to or last), last) do
    texts[#texts + 1] = operand(list[i])
  end
  return raw_concat(texts, operand(separator or ""))
end

-- Go uses insertion sort for up to twelve items. Longer lists get a merge sort, also stable.
local function sort_range(list, from, to, less)
  if to - from < 12 then
    for i = from + 1, to do
      for j = i, from + 1, -1 do
        if not less(list[j], list[j - 1]) then break end
        list[j], list[j - 1] = list[j - 1], list[j]
      end
    end
    return
  end
  local middle, lower = floor((from + to) / 2), {}
  sort_range(list, from, middle, less)
  sort_range(list, middle + 1, to, less)
  for i = from, middle do lower[i - from + 1] = list[i] end
  local taken, upper = 0, middle + 1
  while taken <= middle - from do
    local place = from + taken + (upper - middle - 1)
    if upper <= to and less(list[upper], lower[taken + 1]) then
      list[place], upper = list[upper], upper + 1
    else
      list[place], taken = lower[taken + 1], taken + 1
    end
  end
end
function table.sort(list, less)
  sort_range(list, 1, length(list), less or function(a, b) return a < b end)
end
)lua";

constexpr const char* k_lua_others = R"lua(
_VERSION = "Lua 5.1"
math.huge = 1.7976931348623157e308
function math.log(number) return log(number) end
function math.mod(a, b) return a % b end

local date_formats = {a = "mon", c = "%d %b %y %H:%M %Z", x = "%H/%M/%S", ["%"] = "%%"}
function os.date(pattern, time)
  return date(gsub(pattern or "%c", "%%(.?)", function(flag)
    return date_formats[flag] or flag == "P" and (date("%p", time) == "AM" and "am" or "pm")
      or (find(flag, "[AbBdFHImMpSwXyYzZ]") and "%" or "%%") .. flag
  end), time)
end

return construct, key_of, join, arguments
)lua";

}  // namespace

const std::string& lua_library() {
  static const std::string k_chunk =
      std::string(k_lua_sandbox) + k_lua_text + k_lua_order + k_lua_tables + k_lua_others;
  return k_chunk;
}

}  // namespace core
