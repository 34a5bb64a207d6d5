#include "core/interpreter/lua.hpp"

#include <doctest/doctest.h>

#include "tests/unit/core/world.hpp"

using namespace core;

namespace {

/// Runs `body` as a Lua function of `o`. Returns the first result as JSON, or the error's cause.
std::string run(const std::string& body, const std::string& argument = "{}",
                bool restores_empties = false) {
  const Json json = testing::object(argument).json();
  const auto results =
      run_lua({.source = "local kube = require('kube') function F(o) " + body + " end",
               .function = "F",
               .arguments = {&json},
               .restores_empties = restores_empties});
  return results ? kubeio::to_text(results->front()) : results.error().cause;
}

}  // namespace

TEST_CASE("JSON values are converted to Lua and back") {
  const std::string empties = "{map: {}, list: [], items: [{inner: {}}], big: 4294967296, f: 0.5}";
  CHECK(run("o.added = {} return o", empties, true) ==
        R"({"big":4294967296,"f":0.5,"items":[{"inner":{}}],"list":[],"map":{}})");
  CHECK(run("return o", empties) == R"({"big":4294967296,"f":0.5,"items":[{}]})");
  CHECK(run("return {}") == "{}");
  CHECK(run("return {6 / 2, 'a', true}") == R"([3,"a",true])");
}

TEST_CASE("scripts have the kube, string and table libraries, but no access to the system") {
  const std::string pod = R"(
spec:
  serviceAccountName: app
  containers: [{resources: {limits: {cpu: 500m}}}, {resources: {requests: {cpu: 1, memory: 1Gi}}}])";
  const std::pair<std::string, std::string> cases[] = {
      {"return kube.resourceAdd('1Gi', nil, '512Mi')", R"("1536Mi")"},
      {"return kube.getResourceQuantity('250m')", "0.25"},
      {"return kube.accuratePodRequirements(o)",
       R"({"resourceRequest":{"cpu":"1500m","memory":"1Gi"}})"},
      {"return kube.getPodDependencies(o, 'shop')",
       R"([{"apiVersion":"v1","kind":"ServiceAccount","name":"app","namespace":"shop"}])"},
      {"return {('v1.22'):match('^v(%d+)%.([^.]+)$')}", R"(["1","22"])"},
      {"return (('a b'):gsub('%s', '-')) .. ('a.b'):find('.', 1, true)", R"("a-b2")"},
      {"local t = {2, 3} table.insert(t, 1, 9) table.sort(t) return t", "[2,3,9]"},
      {"return (io or package or debug or os.execute or os.getenv or loadstring or load or dofile "
       "or loadfile or string.dump or setfenv or getmetatable) == nil",
       "true"},
  };
  for (const auto& [body, wanted] : cases) {
    CHECK(run(body, pod) == wanted);
  }
}

TEST_CASE("a faulty script gives an error, and takes bounded memory") {
  const std::pair<std::string, std::string> cases[] = {
      {"return (", "script:1:"},
      {"return o.spec.replicas", "attempt to index"},
      {"local t = {\na = 1,\n}\nlocal s = 'a' .. o.b",
       "script:4: attempt to concatenate a nil value"},
      {"\nfor _ in pairs(o.b) do end", "script:2: table expected, got nil"},
      {"error({})", "it raised an error"},
      {"return require('io')", "there is no module io"},
      {"return kube.resourceAdd('much')", "kube.resourceAdd: a quantity must be"},
      {"return {print}", "JSON cannot hold a function"},
      {"return 0 / 0", "not finite"},
      {"return {1, a = 2}", "neither a list"},
      {"o.self = o return o", "contains itself"},
      {"local t = {1} for i = 1, 60 do t = {t, t} end return t", "too large"},
      {"return unpack({}, -2 ^ 31, 2 ^ 31 - 1)", "too many results"},
      {"local s = 'x' while true do s = s .. s .. s .. s end", "too much memory"},
      {"local function f() return 1 + f() end return f()", "stack overflow"},
  };
  for (const auto& one : cases) {
    const std::string error_text = run(one.first);
    CAPTURE(one.first);
    CAPTURE(error_text);
    CHECK(error_text.find(one.second) != std::string::npos);
  }
  CHECK(run_lua({.source = "\033Lua", .function = "F"})
            .error()
            .cause.starts_with("script:1: unexpected symbol"));
  CHECK(run_lua({.function = "F"}).error().cause == "the script defines no such function");
}

TEST_CASE("without a function to call, a script is compiled and not run") {
  CHECK(run_lua({.source = "error('it ran')"}));
  CHECK_FALSE(run_lua({.source = "goto nowhere"}));
}
