// Tests parsing, reading and writing JSON, and the `Object` type that wraps it.
#include "kubeio/json/json.hpp"

#include "kubeio/meta/object.hpp"
#include "tests/unit/kubeio/checks.hpp"

namespace kubeio::test {
namespace {

using Texts = std::vector<std::string>;

TEST_CASE("JSON readers follow a path, and read anything unexpected as empty") {
  const Json json = value_of(parse_json(
      R"({"a": {"text": "x", "count": 3, "on": true, "none": null, "list": ["p", 1],
                "map": {"k.io/x": "v", "n": 1}}})"));
  CHECK(text_at(json, "a.text") == "x");
  CHECK(integer_at(json, "a.count") == 3);
  CHECK(flag_at(json, "a.on"));
  CHECK(has(json, "a"));
  CHECK(texts_at(json, "a.list") == Texts{"p", ""});
  CHECK(map_at(json, "a.map") == StringMap{{"k.io/x", "v"}, {"n", ""}});
  for (const std::string path : {"b", "a.none", "a.none.x", "a.text.x", "a.list.0"}) {
    CHECK_MESSAGE(!has(json, path), path);
  }
  CHECK(text_at(json, "a.count").empty());
  CHECK(integer_at(json, "a.text", -1) == -1);
  CHECK_FALSE(flag_at(json, "a.count"));
  CHECK(items_at(json, "a.map").empty());
  CHECK(map_at(json, "a.list").empty());
}

TEST_CASE("invalid JSON gives an error that does not quote the input") {
  CHECK(error_of(parse_json(R"({"token": "hunter2)")).cause == "not valid JSON at byte 19");
  CHECK_FALSE(parse_json(""));
  check_mentions(error_of(parse_json("1e999")), {"out of range"});
}

TEST_CASE("a NUL does not end JSON text") {
  using namespace std::string_literals;
  CHECK(error_of(parse_json("{}\0x"s)).cause == "not valid JSON at byte 3");
  CHECK(error_of(parse_json("1 \0"s)).cause == "not valid JSON at byte 3");
  CHECK(error_of(parse_json("[x]\0"s)).cause == "not valid JSON at byte 2");
  CHECK(value_of(parse_json(R"("\u0000")")).text() == "\0"s);
}

TEST_CASE("JSON's depth is limited, and brackets in strings do not count") {
  CHECK(parse_json(std::string(500, '[') + std::string(500, ']')));
  check_mentions(error_of(parse_json(std::string(501, '[') + std::string(501, ']'))), {"deeper"});
  CHECK(parse_json(R"("\")" + std::string(600, '[') + '"'));
}

TEST_CASE("bad UTF-8 is replaced when JSON is written") {
  CHECK(to_text(Json("a\xff")) == "\"a\uFFFD\"");
  CHECK(to_text(value_of(parse_json("[1]")), 2) == "[\n  1\n]");
}

TEST_CASE("an Object has accessors for its metadata and its Secret data") {
  const Object object(value_of(parse_json(R"({
    "metadata": {"namespace": "default", "name": "web", "uid": "u1", "resourceVersion": "7",
      "generation": 2, "creationTimestamp": "2024-01-01T00:00:00Z",
      "deletionTimestamp": "2024-01-02T00:00:00Z", "finalizers": ["a.io/hold"],
      "labels": {"a.io/tier": "front"}, "annotations": {"note": "hello"},
      "ownerReferences": [{"apiVersion": "v1", "kind": "Pod", "name": "p", "uid": "u2"}],
      "managedFields": [{"manager": "kubectl"}]},
    "data": {"ca.crt": "Zm9v", "bad": "!"}})")));
  CHECK(describe(object.ref({"v1", "Secret", "secrets", true})) == "Secret default/web");
  CHECK(object.uid() == "u1");
  CHECK(object.meta().resource_version == "7");
  CHECK(object.meta().generation == 2);
  CHECK(format_time(object.meta().created) == "2024-01-01T00:00:00Z");
  CHECK(object.is_terminating());
  CHECK(object.has_finalizer("a.io/hold"));
  CHECK(object.label("a.io/tier") == "front");
  CHECK(object.annotation("note") == "hello");
  CHECK(object.meta().owners.at(0).uid == "u2");
  CHECK(object.managers() == Texts{"kubectl"});
  CHECK(object.secret_data("ca.crt") == "foo");
  CHECK(object.secret_data("bad").empty());
}

TEST_CASE("an object of the wrong shape reads as empty") {
  for (const std::string text :
       {"null", "[]", R"({"metadata": 1})",
        R"({"metadata": {"name": 1, "labels": [], "deletionTimestamp": null}})"}) {
    INFO(text);
    const Object object(value_of(parse_json(text)));
    CHECK(object.name().empty());
    CHECK(object.label("a").empty());
    CHECK_FALSE(object.is_terminating());
  }
  CHECK(to_text(Object().json()) == "{}");
}

TEST_CASE("a resource type's group is read from its apiVersion") {
  CHECK(ResourceType{.api_version = "apps/v1"}.group() == "apps");
  CHECK(ResourceType{.api_version = "v1"}.group().empty());
  CHECK(describe({.type = {.kind = "Node"}, .name = "n1"}) == "Node n1");
}

}  // namespace
}  // namespace kubeio::test
