#include "kubeio/meta/jsonpath.hpp"

#include <random>

#include <doctest/doctest.h>

namespace {

using kubeio::JsonPath;

std::string render(const std::string& text, JsonPath::Missing missing = JsonPath::Missing::skip) {
  static const auto k_document = kubeio::parse_json(R"json({
    "kind": "List", "labels": {"a.b/c": "dotted"}, "items": [
      {"name": "a", "size": 1, "on": true, "tags": ["x", "y"]},
      {"name": "b)", "size": 2, "on": false, "inner": {"name": "deep"}},
      {"name": "c", "size": 3, "none": null}]})json");
  const auto path = JsonPath::parse(text);
  const auto result = path ? path->render(k_document.value(), missing) : kubeio::fail(path.error());
  return result ? *result : (path ? "failed" : "malformed");
}

}  // namespace

TEST_CASE("JSONPath is kubectl's dialect") {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"is {.kind}, {$.kind} { ['kind'] }}", "is List, List List}"},
      {R"({.labels.a\.b/c} {.labels['a\.b/c']} {.labels.*})", "dotted dotted dotted"},
      {"{.items[*].size}|{.items[-1].size}|{.items[1:].size}|{.items[::2].size}|{.items[:-1].size}",
       "1 2 3|3|2 3|1 3|1 2"},
      {"{.items[2,0].name}|{.items[:2]['name','size']}", "c a|a b) 1 2"},
      {"{..name}", "a b) deep c"},
      {"{.items[0].tags} {.labels} {.items[2].none}", R"(["x","y"] {"a.b/c":"dotted"} null)"},
      {R"x({.items[?(@.name=="b)")].size} {.items[?(@.name != 'a')].size})x", "2 2 3"},
      {"{.items[?(@.size>=2)].size}|{.items[?(@.size<2)].size}|{.items[?(@.on==true)].name}",
       "2 3|1|a"},
      {"{.items[?(@.inner)].size}", "2"},
      {R"({range .items[*]}{.size}:{range .tags[*]}{@}{end}{"\t}\n"}{end}.)",
       "1:xy\t}\n2:\t}\n3:\t}\n."},
      {"{range .nothing[*]}x{end}{.nothing.below}", ""},
      {"{.items[3]}", "failed"},
      {"{.kind[0]}", "failed"},
      {"{.items[?(@.size=='1')]}", "failed"},
      {"{.items[?(@.tags[*]=='x')]}", "failed"},
      {"{.kind", "malformed"},
      {"{kind}", "malformed"},
      {"{end}", "malformed"},
      {"{.items[a]}", "malformed"},
      {"{.items[::0]}", "malformed"},
      {"{.items[?(@.size=1)]}", "malformed"}};
  for (const auto& [text, expected] : cases) {
    CHECK(text + " => " + render(text) == text + " => " + expected);
  }
  CHECK(render("{.nothing}", JsonPath::Missing::fail) == "failed");
}

TEST_CASE("no JSONPath template, however malformed, throws an exception") {
  const std::vector<std::string> pieces{
      "{", "}", ".", "..", "[",  "]", "?(", ")",     "'",      "\"",    "\\",
      "*", ":", ",", "-1", "==", "@", " ",  "items", "range ", "{end}", "\xff"};
  std::mt19937 random(1);
  for (int round = 0; round < 5000; ++round) {
    std::string text = "{";
    for (auto count = random() % 9; count > 0; --count) {
      text += pieces[random() % pieces.size()];
    }
    REQUIRE_NOTHROW_MESSAGE(render(text + "}"), text);
  }
}
