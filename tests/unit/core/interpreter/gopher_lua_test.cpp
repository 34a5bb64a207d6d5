#include <doctest/doctest.h>

#include "core/interpreter/lua.hpp"
#include "tests/unit/core/world.hpp"

namespace {

constexpr const char* k_helpers = R"(
local kube = require('kube')
local function keys(t)
  local text = ''
  for key in pairs(t) do text = text .. tostring(key) .. ' ' end
  return text
end
function F(o) )";

/// Each pair is the body of a Lua function, and the result that `karmadactl interpret` gives.
const std::pair<const char*, const char*> k_karmadas_results[] = {
    {"local s = '' for i = 1, 4 do if i % 2 == 0 then goto continue end s = s .. i "
     "::continue:: end return s",
     R"("13")"},
    {"local i = 0 ::top:: i = i + 1 if i < 3 then goto top end return i", "3"},
    {"return keys{z = 1, a = 2, 'first', [2.5] = 3, ['m' .. 1] = 4, [true] = 5, "
     "'second'}",
     R"("1 2 z a 2.5 m1 true ")"},
    {"local t = {} t.z = 1 t.a = 1 t[3] = 1 t.m = 1 t[1] = 1 t[-1] = 1 t[2 ^ 30] = 1 "
     "return keys(t)",
     R"("1 3 z a m -1 1073741824 ")"},
    {"local t = {z = 1, a = 2, m = 3} t.z = nil t.b = 1 t.z = 4 return keys(t)", R"("z a m b ")"},
    {"local t = {z = 1, a = 2} for k in pairs(t) do t[k] = nil end return next(t) == nil", "true"},
    {"local t = {z = 1, a = 2} return {next(t, 'z')}", R"(["a",2])"},
    {"o.spec.one.b = 1 o.spec.one.a = 1 return keys(o.spec.one)", R"("z b a ")"},
    {"return keys{f = function() local a, b; a, b = 1, 2; a = b end, e = ({x = 1}).x == "
     "1, [ [[d]] ] = {}}",
     R"("f e d ")"},
    {"return {#o.spec.list, type(o.spec.list), #o.spec.gaps}", R"([0,"table",2])"},
    {"local t = {1, 2, 3, 4} t[2] = nil t[9] = 1 return {#t, #{1, nil, 3}, #{nil, nil}, "
     "table.getn(t)}",
     "[9,3,0,9]"},
    {"local t = {1} table.insert(t, nil) table.insert(t, 1, 0) table.insert(t, 5, 9) "
     "return keys(t)",
     R"("1 2 5 ")"},
    {"local t = {1, 2, 3} return {table.remove(t, 1), table.remove(t, 7) == nil, "
     "table.remove(t), #t}",
     "[1,true,3,1]"},
    {"local t = {'bb', 'a', 'aa', 'c'} table.sort(t, function(a, b) return #a < #b end) "
     "return t",
     R"(["a","c","bb","aa"])"},
    {"local t = {2, 1, 2, 1, 2} table.sort(t, function(a, b) return a <= b end) return t",
     "[1,1,2,2,2]"},
    {"local t = {} for i = 1, 30 do t[i] = i * 7 % 31 end table.sort(t) return "
     "table.concat(t, '', 8, 40)",
     R"("89101112131415161718192021222324252627282930")"},
    {"return table.concat({1 / 3, 2 ^ 53, 'a'}, ' ')",
     R"("0.3333333333333333 9007199254740992 a")"},
    {"return 0.1 + 0.2 .. ' ' .. 1e15 .. ' ' .. 1234567.5 .. ' ' .. 1e20 .. ' ' .. 1e-5 "
     ".. ' ' .. 6 / 2",
     R"("0.30000000000000004 1000000000000000 1.2345675e+06 1e+20 1e-05 3")"},
    {"return {tostring(1 / 0), tostring(0 / 0), tostring(-0.25), tostring(nil), "
     "tostring(math.huge)}",
     R"(["+Inf","NaN","-0.25","nil","1.7976931348623157e+308"])"},
    {"return {tonumber('1e3') or 'nil', tonumber('1.5e3'), tonumber(' 0x1F '), "
     "tonumber('-010'), tonumber('z', 36)}",
     R"(["nil",1500,31,-10,35])"},
    {"return {tonumber('') or 'nil', tonumber('5m') or 'nil', tonumber(true) or 'nil', "
     "tonumber(nil) or 'nil'}",
     R"(["nil","nil","nil","nil"])"},
    {R"(return ('%d %5.2f %s %s %v %q %x %05d'):format(3.9, 1 / 3, nil, true, 0.5, 'a\n', )"
     "255, 42)",
     R"("3  0.33 nil true 0.5 \"a\\n\" ff 00042")"},
    {"return ('%d|%-4s|%4s|%.2s|%g|%e|%%|%s'):format('7', 'a', 1, 'xyz', 1e6, 1.5)",
     R"x("7|a   |   1|xy|1e+06|1.500000e+00|%|%!s(MISSING)")x"},
    {"return string.format('%s-%d', 2 ^ 53, -2.5) .. string.format('%x', -255) .. "
     "string.format('%f', 'a')",
     R"x("9007199254740992--2-ff%!f(string=a)")x"},
    {R"(return 'a\.b\-\x41\65' .. "\'" .. [==[\n]]..]==] --[[ { ]] .. 1)",
     R"("a.b-x41A'\\n]]..1")"},
    {"local function f(...) return arg.n .. arg[2] end return f(1, 'b', nil)", R"("3b")"},
    {"local t = {} (function() t.a = 1 end)() return t", R"({"a":1})"},
    {"return {unpack({1, 2, 3}, 2)}", "[2,3]"},
    {"return {math.mod(-5, 3), math.fmod(-5, 3), math.log10(1000) > 2.9, math.pow(2, 3), "
     "math.log(1, 2)}",
     "[1,-2,true,8,0]"},
    {"return os.date('!%Y-%m-%dT%H:%M:%SZ %T', 86400) .. _VERSION",
     R"("1970-01-02T00:00:00Z %TLua 5.1")"},
    {"return {('v1.22'):match('^v(%d+)%.([^.]+)$')}", R"(["1","22"])"},
    {"local t = {} for k, v in ('a=1,b=2'):gfind('(%w)=(%w)') do t[#t + 1] = k .. v end "
     "return t",
     R"(["a1","b2"])"},
    {"return {select('#', pcall(error, {})), select(-1, 1, 2), '10' + 1}", "[2,2,11]"},
    {"return {kube.resourceAdd('1Gi', nil, '512Mi'), kube.resourceAdd(), "
     "kube.getResourceQuantity('1.5Gi')}",
     R"(["1536Mi","0",1610612736])"},
    {"return {kube.getPodDependencies({spec = {}}, nil) == nil, "
     "kube.accuratePodRequirements({spec = {}}) == nil}",
     "[true,true]"},
    {"return {kube.getResourceQuantity('500u')}", "[0.0005]"},
    {"return kube.getPodDependencies({spec = {serviceAccountName = 'a', volumes = "
     "{{secret = {secretName = 's'}}, {configMap = {name = 'c'}}, {persistentVolumeClaim "
     "= {claimName = 'p'}}}}}, 7)",
     ""
     R"([{"apiVersion":"v1","kind":"ConfigMap","name":"c","namespace":"7"},{"apiVersion":"v1","kind":"Secret","name":"s","namespace":"7"},{"apiVersion":"v1","kind":"ServiceAccount","name":"a","namespace":"7"},{"apiVersion":"v1","kind":"PersistentVolumeClaim","name":"p","namespace":"7"}])"},
    {"return {kube.getResourceQuantity(nil), kube.getResourceQuantity('0.1'), "
     "kube.getResourceQuantity('300m'), kube.getResourceQuantity('700m')}",
     "[0,0.1,0.3,0.7000000000000001]"},
    {"return {('abc'):find('', 2)}", "[1,0]"},
    {"return {('abc'):sub(-2), ('abc'):sub(0, 2.7), ('abc'):byte(2)}", R"(["bc","ab",98])"},
    {"return {5 % -3, -5.5 % 2, 5 % math.huge, 2 ^ 0.5, 010}", "[-1,0.5,5,1.4142135623730951,10]"},
};

}  // namespace

TEST_CASE("a script returns the same result as in Karmada's gopher-lua") {
  const auto subject = testing::object("spec: {one: {z: 1}, list: [], gaps: [1, null, 2]}");
  for (const auto& one : k_karmadas_results) {
    const std::string body = one.first;
    CAPTURE(body);
    const auto results = core::run_lua({k_helpers + body + " end", "F", {&subject.json()}});
    CHECK((results ? kubeio::to_text(results->front()) : results.error().cause) == one.second);
  }
}
