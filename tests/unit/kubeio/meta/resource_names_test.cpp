#include "kubeio/meta/resource_names.hpp"

#include <string>

#include <doctest/doctest.h>

namespace kubeio {
namespace {

const Discovery k_named_resources{
    {{{"v1", "Event", "events", true}, {}, true, {"ev"}},
     {{"v1", "Pod", "pods", true}, {}, true, {"po", "widget"}, {"all"}},
     {{"apps.kruise.io/v1", "StatefulSet", "statefulsets", true}, {}, true},
     {{"apps/v1", "StatefulSet", "statefulsets", true}, {}, true, {"sts"}, {"all"}},
     {{"apps/v1beta1", "StatefulSet", "statefulsets", true}, {}, false, {"sts"}, {"all"}},
     {{"events.k8s.io/v1", "Event", "events", true}, {}, true, {"ev"}},
     {{"example.com/v1", "Widget", "widgets", true}, {}, true}}};

std::string resource_meant_by(const std::string& word) {
  const auto found = find_resource(k_named_resources, word);
  return found ? found->type.api_version + " " + found->type.kind : "none";
}

TEST_CASE("a resource is found by its kind, plural or short name, in any case") {
  for (const char* word : {"Pod", "pod", "PODS", "po"}) {
    CHECK(resource_meant_by(word) == "v1 Pod");
  }
  for (const char* word : {"", ".", "p", "all", "pods.apps"}) {
    CHECK(resource_meant_by(word) == "none");
  }
}

TEST_CASE("a full name wins over a short name, and an earlier group over a later one") {
  CHECK(resource_meant_by("widget") == "example.com/v1 Widget");
  CHECK(resource_meant_by("ev") == "v1 Event");
  CHECK(resource_meant_by("statefulsets") == "apps.kruise.io/v1 StatefulSet");
}

TEST_CASE("a suffix chooses a group, the start of a group, or a version") {
  CHECK(resource_meant_by("statefulsets.apps") == "apps/v1 StatefulSet");
  CHECK(resource_meant_by("sts.v1beta1.apps") == "apps/v1beta1 StatefulSet");
  CHECK(resource_meant_by("events.events") == "events.k8s.io/v1 Event");
  CHECK(resource_meant_by("events.eve") == "none");
  CHECK(resource_meant_by("sts.v2.apps") == "none");
}

TEST_CASE("a category has each resource once, in its preferred version") {
  const auto all = resources_in_category(k_named_resources, "all");
  REQUIRE(all.size() == 2);
  CHECK(all[0].type.kind == "Pod");
  CHECK(all[1].type.api_version == "apps/v1");
  CHECK(resources_in_category(k_named_resources, "pods").empty());
}

}  // namespace
}  // namespace kubeio
