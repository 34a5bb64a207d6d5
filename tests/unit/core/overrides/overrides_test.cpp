#include "core/overrides/overrides.hpp"

#include <doctest/doctest.h>

#include "core/api/well_known_labels.hpp"
#include "core/overrides/overriders.hpp"
#include "kubeio/json/library.hpp"
#include "kubeio/yaml/go_yaml.hpp"
#include "kubeio/yaml/yaml.hpp"
#include "tests/unit/core/world.hpp"

using namespace core;
using kubeio::to_text;
using testing::object;

namespace {

/// Applies the overriders to `subject`. Returns the JSON at `pointer`, or the error's cause.
std::string overridden(const std::string& subject, const std::string& overriders,
                       const char* pointer) {
  Json json = object(subject).json();
  const auto done = apply_overriders(json, object(overriders).json());
  return done ? kubeio::to_library(json).at(nlohmann::json::json_pointer(pointer)).dump()
              : done.error().cause;
}

}  // namespace

TEST_CASE("an image overrider changes one component") {
  const std::string digest = "sha256:" + std::string(64, 'a');
  const struct {
    std::string image, overrider, wanted;
  } cases[] = {
      {"web:1", "component: Registry, operator: replace, value: r.test", "r.test/web:1"},
      {"r.test:5000/team/web", "component: Registry, operator: remove", "team/web"},
      {"team/web", "component: Registry, operator: remove", "team/web"},
      {"localhost/web", "component: Registry, operator: add, value: ':80'", "localhost:80/web"},
      {"r.test/a/b:1", "component: Repository, operator: replace, value: c", "r.test/c:1"},
      {"web:1", "component: Tag, operator: add, value: -slim", "web:1-slim"},
      {"web@" + digest, "component: Tag, operator: replace, value: v2", "web:v2"},
      {"web:1", "component: Tag, operator: replace, value: '" + digest + "'", "web@" + digest},
      {"web:1", "component: Tag, operator: replace, value: 'no tag'", "web:1"},
      {"web:1", "component: Tag, operator: remove", "web"},
  };
  for (const auto& one : cases) {
    CHECK(overridden("{kind: Pod, spec: {containers: [{image: '" + one.image + "'}]}}",
                     "imageOverrider: [{" + one.overrider + "}]",
                     "/spec/containers/0/image") == '"' + one.wanted + '"');
  }
}

TEST_CASE("command, args, label, annotation, field and plaintext overriders are applied") {
  const std::string subject = R"(
kind: Deployment
metadata: {labels: {a/b: '1'}}
data: {j: '{"z": 1, "a": [1]}', y: "b: 1\na: [x]\n", picture: 'web:1'}
spec: {template: {spec: {containers: [{name: app, args: [x, z]}, {name: other}]}}})";
  const char* app = "/spec/template/spec/containers/0";
  const struct {
    std::string overriders;
    const char* pointer;
    std::string wanted;
  } cases[] = {
      {"commandOverrider: [{containerName: app, operator: add, value: [run]}]", app,
       R"({"args":["x","z"],"command":["run"],"name":"app"})"},
      {"argsOverrider: [{containerName: app, operator: remove, value: [x]}]", app,
       R"({"args":["z"],"name":"app"})"},
      {"labelsOverrider: [{operator: replace, value: {a/b: '2', c: '3'}}]", "/metadata/labels",
       R"({"a/b":"2"})"},
      {"labelsOverrider: [{operator: remove, value: {a/b: ''}}]", "/metadata/labels", "{}"},
      {"annotationsOverrider: [{operator: add, value: {k: v}}]", "/metadata/annotations",
       R"({"k":"v"})"},
      {"imageOverrider: [{predicate: {path: /data/picture}, component: Tag, operator: remove}]",
       "/data/picture", R"("web")"},
      {"fieldOverrider: [{fieldPath: /data/j, json: [{subPath: /a/-, operator: add, value: <}]}]",
       "/data/j", to_text(R"({"z":1,"a":[1,"\u003c"]})")},
      {"fieldOverrider: [{fieldPath: /data/j, yaml: [{subPath: /z, operator: remove}]}]", "/data/j",
       to_text("a:\n- 1\n")},
      {"plaintext: [{path: /spec/template/spec/containers/0/args/-1, operator: remove}]", app,
       R"({"args":["x"],"name":"app"})"},
      {"{plaintext: [{path: /metadata/labels/k, operator: replace, value: last}],"
       " labelsOverrider: [{operator: add, value: {k: first}}]}",
       "/metadata/labels/k", R"("last")"},
      {"plaintext: [{path: /spec/x, operator: replace, value: 1}]", "",
       "it cannot replace /spec/x"},
      {"plaintext: [{path: /kind/x, operator: add, value: 1}]", "", "it cannot add /kind/x"},
      {"plaintext: [{path: /a/b, operator: add}]", "", "it cannot add /a/b: there is no such path"},
      {"fieldOverrider: [{fieldPath: /spec}]", "", "there is no string at /spec"},
  };
  for (const auto& one : cases) {
    CAPTURE(one.overriders);
    CHECK(overridden(subject, one.overriders, one.pointer) == one.wanted);
  }
}

TEST_CASE("override policies apply from least to most specific, and are recorded in name order") {
  const auto policy = [](const std::string& metadata, const std::string& selectors,
                         const std::string& target, const std::string& word) {
    return object("{metadata: " + metadata + ", spec: {resourceSelectors: " + selectors +
                  ", overrideRules: [{targetCluster: " + target +
                  ", overriders: {plaintext: [{path: /order/-, operator: add, value: " + word +
                  "}]}}]}}");
  };
  const std::string by_name = "[{apiVersion: v1, kind: X, name: x}]";
  const OverridePolicies policies{
      .cluster_wide = {policy("{name: z}", by_name, "null", "wide")},
      .namespaced = {policy("{name: a, namespace: s}", by_name, "{clusterNames: [m1]}", "named"),
                     policy("{name: b, namespace: s}", "null", "null", "all"),
                     policy("{name: c, namespace: s}", "null", "{exclude: [m1]}", "elsewhere"),
                     policy("{name: d, namespace: s}", "[{kind: Other}]", "null", "other")}};
  Json json =
      object("{apiVersion: v1, kind: X, metadata: {name: x, namespace: s}, order: []}").json();
  const auto applied = apply_overrides(json, policies, {.name = "m1"});
  REQUIRE(applied);
  CHECK(to_text(json["order"]) == R"(["wide","all","named"])");
  CHECK(applied->at(k_cluster_overrides_annotation) ==
        R"([{"policyName":"z","overriders":{"plaintext":)"
        R"([{"path":"/order/-","operator":"add","value":"wide"}]}}])");
  CHECK(applied->at(k_overrides_annotation).starts_with(R"([{"policyName":"a")"));
}

TEST_CASE("YAML is laid out as Go's YAML library does it, and reads back the same") {
  const std::string words(79, 'w');
  const std::string wanted = R"(_x: null
a2: "true"
a10: 'a: b'
list:
- k: 1.5
  l:
  - - x
- {}
long: )" + words + R"(
  next words
tab: "a\tb"
text: |-
  one

  two
time: "12:30"
)";
  const auto json = kubeio::parse_yaml(wanted);
  REQUIRE(json);
  CHECK(kubeio::to_go_yaml(*json) == wanted);
}
