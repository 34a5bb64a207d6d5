#include <set>

#include <doctest/doctest.h>

#include "core/api/kinds.hpp"
#include "core/api/work_name.hpp"
#include "kubeio/meta/validation.hpp"
#include "tests/unit/core/controllers/running_core.hpp"

using namespace core;
using testing::placed_on;

TEST_CASE_FIXTURE(testing::RunningCore,
                  "F7: templates with similar or unusual names get separate bindings and Works") {
  const std::vector<std::string> names{
      "team:writer",  "team.writer",         "Team.Writer",
      "team::writer", "Team_Admin",          "_",
      "\u00e9quipe",  std::string(250, 'a'), std::string(249, 'a') + "b"};
  const auto ref_of = [](const std::string& name) {
    return ObjectRef{kinds::k_config_map, "default", name};
  };
  add_policy(kinds::k_config_map, placed_on("m1, m2"));
  for (const std::string& name : names) {
    create(kinds::k_config_map, "metadata: {name: '" + name + "'}");
  }
  CHECK(control_plane().list({kinds::k_binding}).size() == names.size());
  CHECK(control_plane().get({kinds::k_binding, "default", "team.writer-configmap"}));
  for (const ResourceType& type : {kinds::k_binding, kinds::k_work}) {
    for (const Object& made : control_plane().list({type})) {
      CHECK_MESSAGE(kubeio::is_subdomain(made.name()), made.name());
    }
  }
  const std::string uid = copy_on("m1", ref_of("team.writer")).uid();

  remove("hub", ref_of("team:writer"));
  restart();
  CHECK(settle(1min) == 0);
  CHECK(uid_on("m1", ref_of("team.writer")) == uid);
  for (const std::string& name : names) {
    CHECK_MESSAGE(uid_on("m2", ref_of(name)).empty() == (name == "team:writer"), name);
  }
  for (const Object& left : control_plane().list({kinds::k_config_map})) {
    remove("hub", left.ref(kinds::k_config_map));
  }
  CHECK(server("m1").list({kinds::k_config_map}).empty());
}

TEST_CASE("F7: a binding's fallback name depends on the API group, but not on the version") {
  const auto name_in = [](const char* api_version) {
    return fallback_binding_ref({api_version, "Gateway", "default", "main"}).name;
  };
  CHECK(name_in("a.example/v1") == name_in("a.example/v2"));
  CHECK(name_in("a.example/v1") != name_in("b.example/v1"));
  // The name must never change, because existing bindings and Works are stored under it.
  CHECK(name_in("a.example/v1") == "main-gateway-97d3838d75860842");
}
