// Fuzz targets for users' Lua scripts: their source, and the library functions that they can call.

#include <algorithm>

#include "core/interpreter/lua.hpp"
#include "core/interpreter/lua_rewrite.hpp"
#include "kubeio/json/json.hpp"
#include "tests/fuzz/target.hpp"

namespace fuzz {
namespace {

/// The script is compiled but not run, since it might never end.
bool check_lua_source(std::string_view input) {
  const std::string rewritten = core::rewrite_gopher_lua(input);
  require(std::count(input.begin(), input.end(), '\n') ==
              std::count(rewritten.begin(), rewritten.end(), '\n'),
          "an error's line is the script's own");
  const auto compiled = core::run_lua({.source = std::string(input)});
  require(compiled || !compiled.error().cause.empty(), "an error has a cause");
  return compiled.has_value();
}

/// A script that calls a library function by name. The pattern-matching functions are left out,
/// because only the worker process's time limit would stop a slow pattern.
constexpr const char* k_call_by_name = R"(
local functions = {tostring = tostring, tonumber = tonumber, unpack = unpack, next = next,
  select = select, date = os.date, time = os.time, format = string.format, rep = string.rep,
  byte = string.byte, char = string.char, sub = string.sub,
  join = function(a, b) return a .. b end, same = function(value) return value end}
for _, module in ipairs{require("kube"), table, math} do
  for name, f in pairs(module) do functions[name] = f end
end
function Call(name, ...) return functions[name](...) end)";

/// The input is a JSON list of a function's name and its arguments.
bool check_lua_host(std::string_view input) {
  const auto words = kubeio::parse_json(input);
  if (!words || !words->is_array()) {
    return false;
  }
  const auto results = core::run_lua({.source = k_call_by_name,
                                      .function = "Call",
                                      .arguments = kubeio::items_at(*words, ""),
                                      .restores_empties = true});
  if (!results) {
    require(!results.error().cause.empty(), "an error has a cause");
    return false;
  }
  require(results->size() == 2 && kubeio::parse_json(kubeio::to_text(*results)).has_value(),
          "the results can leave the worker");
  return true;
}

}  // namespace

std::vector<Target> script_targets() {
  const std::string pod =
      R"({"spec":{"serviceAccountName":"a","overhead":{"cpu":"1"},"tolerations":[{"key":"k"}],)"
      R"("initContainers":[{"restartPolicy":"Always","resources":{"limits":{"cpu":2}}}],)"
      R"("containers":[{"resources":{"requests":{"memory":"1Gi"}},"envFrom":[{"secretRef":{"name":"s"}}]}],)"
      R"("volumes":[{"projected":{"sources":[{"configMap":{"name":"c"}}]}}]}})";
  return {{"lua-source",
           check_lua_source,
           {"local t = {a = 1, ['b'] = {2}; f = function(x, ...) return x .. 'y\\.' end} -- {\n",
            "for k in pairs{[[a]]} do --[=[ } ]=] if k == 1.5e-3 then goto e end\n::e:: end"}},
          {"lua-host",
           check_lua_host,
           {R"(["resourceAdd","1.5Gi",null,"250m","1e3"])", R"(["getResourceQuantity","0.70m"])",
            R"(["accuratePodRequirements",)" + pod + "]",
            R"(["getPodDependencies",)" + pod + R"(,"n"])", R"(["unpack",[1,2],-1,2])",
            R"(["format","%-5d %.2f %q %x %3.1s %g",1,0.5,"a",-2,"bc",1e9])",
            R"(["insert",[1,2],1,{}])", R"(["remove",[1,2],2])", R"(["concat",[1,"a"],",",1,2])",
            R"(["sort",[3,1,2,9,8,7,6,5,4,0,1,2,3,4]])", R"(["next",{"a":1,"b":[]},"a"])",
            R"(["date","!%Y %c %P %",86400])", R"(["time",{"year":2024,"month":1,"day":31}])",
            R"(["tonumber","-1f",16])", R"(["tostring",1e-7])", R"(["join",0.1,"a"])",
            R"(["rep","ab",3])", R"(["random",1,9])",
            R"(["same",{"a":[{},[],null,1e18],"b":{"c":"\u0000"}}])"}}};
}

}  // namespace fuzz
