#include "core/controllers/detector/binding_collector.hpp"

#include <doctest/doctest.h>

#include "core/api/kinds.hpp"
#include "core/removal/volumes.hpp"
#include "tests/unit/core/controllers/running_core.hpp"

using namespace core;
using testing::k_octopus;
using testing::object;
using testing::placed_on;

namespace {

const ObjectRef k_custom{k_octopus, "default", "db"};
const ObjectRef k_custom_binding{kinds::k_binding, "default", "db-octopus"};

/// A custom resource of the kind Octopus, propagated to m1 and m2. The control plane and both
/// members have its CRD.
struct CustomKind : testing::RunningCore {
  CustomKind() {
    for (const char* name : {"hub", "m1", "m2"}) {
      define(name, "v1", true);
    }
    create(k_octopus, "{metadata: {name: db}, spec: {size: 1}}");
    add_policy(k_octopus, placed_on("m1, m2"));
    copies = uids();
  }

  void define(const std::string& on, const std::string& version, bool is_served) {
    server(on).put(kinds::k_crd, object(R"(
metadata: {name: octopodes.example.io}
spec:
  group: example.io
  scope: Namespaced
  names: {kind: Octopus, plural: octopodes}
  versions: [{name: )" + version +
                                        ", served: " + (is_served ? "true" : "false") + "}]"));
  }

  void omit_from_discovery(const std::string& on) {
    std::erase_if(server(on).discovery.resources,
                  [](const auto& resource) { return resource.type.kind == "Octopus"; });
  }

  void serve_only_v2(const std::string& on) {
    omit_from_discovery(on);
    define(on, "v2", true);
    server(on).discovery.resources.push_back({{"example.io/v2", "Octopus", "octopodes", true}});
  }

  void delete_definition() {
    omit_from_discovery("hub");
    REQUIRE(control_plane().write(
        {.verb = Verb::remove, .ref = {kinds::k_crd, "", "octopodes.example.io"}}));
  }

  /// Stops the controllers, and deletes the template but not its binding. The template first gets
  /// another UID, so the in-memory server's garbage collector does not see it as the binding's
  /// owner.
  void delete_template_unnoticed() {
    stop();
    control_plane().put(k_octopus,
                        object("metadata: {namespace: default, name: db, uid: unowned}"));
    REQUIRE(control_plane().write({.verb = Verb::remove, .ref = k_custom}));
  }

  std::string uids() { return uid_on("m1", k_custom) + uid_on("m2", k_custom); }

  void restart_and_settle() {
    restart();
    settle(2min);
  }

  std::string copies;
};

}  // namespace

TEST_CASE_FIXTURE(CustomKind,
                  "a binding is deleted with its template if the garbage collector cannot do it") {
  delete_template_unnoticed();
  SUBCASE("the CRD is deleted") {
    delete_definition();
  }
  SUBCASE("only another version is served") {
    for (const char* name : {"hub", "m1"}) {
      serve_only_v2(name);
    }
  }
  SUBCASE("no discovery lists the kind, and its plural cannot be guessed") {
    delete_definition();
    omit_from_discovery("m1");
    omit_from_discovery("m2");
  }
  restart_and_settle();
  CHECK_FALSE(control_plane().get(k_custom_binding));
  CHECK_FALSE(work_of("m1", k_custom));
  CHECK(uids().empty());
  CHECK(has_event("BindingDeleted"));
}

TEST_CASE_FIXTURE(CustomKind,
                  "a foreground deletion deletes a binding whose owner's version is not served") {
  patch("hub", k_custom, "metadata: {finalizers: [foregroundDeletion]}");
  serve_only_v2("hub");
  remove("hub", k_custom);
  restart_and_settle();
  CHECK_FALSE(control_plane().get(k_custom_binding));
  CHECK(uids().empty());
}

TEST_CASE_FIXTURE(CustomKind, "a binding stays unless its template is proven to be deleted") {
  SUBCASE("the template still exists in another API version") {
    serve_only_v2("hub");
  }
  SUBCASE("discovery omits the kind") {
    omit_from_discovery("hub");
  }
  SUBCASE("the CRD serves no version") {
    delete_template_unnoticed();
    omit_from_discovery("hub");
    define("hub", "v1", false);
  }
  SUBCASE("discovery of another version of the group fails") {
    delete_template_unnoticed();
    delete_definition();
    control_plane().discovery.failed = {"example.io/v2"};
  }
  SUBCASE("discovery is empty") {
    delete_template_unnoticed();
    delete_definition();
    control_plane().discovery.resources.clear();
  }
  SUBCASE("the template was deleted with --cascade=orphan") {
    delete_template_unnoticed();
    delete_definition();
    patch("hub", k_custom_binding, "metadata: {ownerReferences: null}");
  }
  SUBCASE("an aggregated API has lost its APIService") {
    create({"apiregistration.k8s.io/v1", "APIService", "apiservices", false},
           "{metadata: {name: v1.example.io}, spec: {service: {name: server}}}");
    delete_template_unnoticed();
    delete_definition();
  }
  restart_and_settle();
  CHECK(control_plane().get(k_custom_binding));
  CHECK(uids() == copies);
}

TEST_CASE_FIXTURE(CustomKind,
                  "a deleted Work stays while the member's CRD serves no version of its object") {
  stop();
  omit_from_discovery("m1");
  define("m1", "v1", false);
  remove("hub", k_custom);
  delete_definition();
  restart_and_settle();
  CHECK(work_of("m1", k_custom));
  define("m1", "v1", true);
  settle();
  CHECK_FALSE(work_of("m1", k_custom));
  CHECK(uids().empty());
}

TEST_CASE_FIXTURE(CustomKind,
                  "copies stay if a binding is garbage-collected while its template still exists") {
  const ObjectRef claim{removal::k_claim_type, "default", "data"};
  create(claim.type, "metadata: {name: data}");
  create(kinds::k_customization, R"(
metadata: {name: rules}
spec:
  target: {apiVersion: example.io/v1, kind: Octopus}
  customizations:
    dependencyInterpretation:
      luaScript: >
        function GetDependencies(o)
          return {{apiVersion = 'v1', kind = 'PersistentVolumeClaim', namespace = 'default', name = 'data'}}
        end)");
  edit_policy("propagateDeps: true");
  const std::string volume = copy_on("m1", claim).uid();
  const std::string collected = uid_on("hub", k_custom_binding);

  define("hub", "v2", true);
  remove("hub", k_custom_binding);
  restart_and_settle();
  CHECK(copy_on("hub", k_custom_binding).is_terminating());
  CHECK(uids() == copies);
  CHECK(uid_on("m1", claim) == volume);

  SUBCASE("until the template is deleted") {}
  SUBCASE("until the version is served again") {
    define("hub", "v1", true);
    settle(2min);
    CHECK(copy_on("hub", k_custom_binding).uid() != collected);
    CHECK(uids() == copies);
    CHECK(uid_on("m1", claim) == volume);
    CHECK_FALSE(has_event("WorkDeleted"));
  }
  remove("hub", k_custom);
  CHECK(uids().empty());
  CHECK(uid_on("m1", claim).empty());
  CHECK_FALSE(control_plane().get(k_custom_binding));
}
