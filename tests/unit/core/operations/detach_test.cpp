#include "core/operations/detach/detach.hpp"

#include <algorithm>

#include <doctest/doctest.h>
#include <fmt/core.h>

#include "core/api/well_known_labels.hpp"
#include "core/engine/plan/steps.hpp"
#include "core/membership/credentials.hpp"
#include "core/operations/attach/cancel_detach.hpp"
#include "core/operations/detach/keep_workloads.hpp"
#include "core/operations/detach/preflight.hpp"
#include "tests/unit/core/world.hpp"

using namespace core;
using testing::object;

namespace {

/// The push member `m`. No controller runs, so the detach has to do the controllers' work itself.
struct DetachWorld : testing::World {
  DetachWorld() {
    driver.connect(endpoint, {.server = "https://m"});
    server("m").discovery.resources.push_back({removal::k_claim_type, {"list", "delete"}, true});
    control_plane().put(kinds::k_namespace, object("metadata: {name: karmada-es-m}"));
    control_plane().put(kinds::k_cluster,
                        object(R"({metadata: {name: m}, spec: {id: m-id, syncMode: Push},
        status: {conditions: [{type: Ready, status: "True"}]}})"));
    propagate(kinds::k_namespace, "", "shop");
    propagate(kinds::k_config_map, "shop", "web");
  }

  void propagate(const ResourceType& type, const std::string& ns, const std::string& name) {
    const Object copy =
        object(fmt::format("{{apiVersion: {}, kind: {}, metadata: {{namespace: '{}', name: {}, "
                           "labels: {{{}: 'true'}}}}}}",
                           type.api_version, type.kind, ns, name, k_managed_label));
    server("m").put(type, copy);
    Json work = {{"metadata", {{"namespace", "karmada-es-m"}, {"name", name}}}};
    work["metadata"]["finalizers"].push_back(k_work_finalizer);
    work["metadata"]["ownerReferences"].push_back({{"kind", "Namespace"}, {"uid", "template"}});
    work["spec"]["workload"]["manifests"].push_back(copy.json());
    control_plane().put(kinds::k_work, Object(std::move(work)));
  }

  Outcome preflight(const DetachRequest& asked) {
    const Time started = loop.now();
    const auto reconcile = [&](View& view) {
      return detach_preflight(view, asked, started, found);
    };
    return driver.run(Job{"m", {{.reconcile = reconcile, .limit = 1min, .reread = true}}});
  }

  Outcome finish() { return driver.run(detach_job(found.value(), 1min)); }

  bool has(const ResourceType& type, const std::string& ns, const std::string& name) {
    return server("m").get({type, ns, name}).has_value();
  }

  Endpoint endpoint{"m"};
  DetachRequest request{.name = "m", .member = endpoint};
  std::optional<DetachState> found;
};

std::vector<std::string> objects_noted(const Outcome& outcome, Note::Kind kind) {
  std::vector<std::string> objects;
  for (const Note& note : outcome.notes) {
    if (note.kind == kind) {
      objects.push_back(note.object);
    }
  }
  std::sort(objects.begin(), objects.end());
  return objects;
}

}  // namespace

TEST_CASE("a detach names every volume, however many there are") {
  DetachWorld world;
  for (int i = 0; i < 30; ++i) {
    world.propagate(removal::k_claim_type, "shop", fmt::format("data-{}", i));
  }
  CHECK(world.preflight(world.request).errors.size() == 30);
  CHECK(world.steps.empty());

  world.request.deletes_volumes = true;
  const Outcome preview = world.preflight(world.request);
  REQUIRE(preview.notes.size() == 32);
  CHECK(std::all_of(preview.notes.begin(), preview.notes.begin() + 30,
                    [](const Note& note) { return note.is_data_loss; }));
  CHECK(world.finish().errors.empty());
  CHECK_FALSE(world.has(kinds::k_namespace, "", "shop"));
}

TEST_CASE("a PVC that is propagated after the preflight stays, and so does its namespace") {
  DetachWorld world;
  REQUIRE(world.preflight(world.request).errors.empty());
  world.propagate(removal::k_claim_type, "shop", "late");
  const Outcome outcome = world.finish();
  CHECK(outcome.errors.empty());
  CHECK(objects_noted(outcome, Note::Kind::kept) ==
        std::vector<std::string>{"Namespace shop", "PersistentVolumeClaim shop/late"});
  CHECK(world.has(removal::k_claim_type, "shop", "late"));
  CHECK_FALSE(world.has(kinds::k_config_map, "shop", "web"));

  CHECK(world.preflight(world.request).errors.at(0).object == "PersistentVolumeClaim shop/late");
  world.request.deletes_volumes = true;
  REQUIRE(world.preflight(world.request).errors.empty());
  CHECK(world.finish().errors.empty());
  CHECK_FALSE(world.has(kinds::k_namespace, "", "shop"));
}

TEST_CASE("a detach does not delete a CRD whose kind the member's discovery omits") {
  DetachWorld world;
  world.server("m").discovery.resources.push_back({kinds::k_crd, {"list", "delete"}, true});
  world.propagate(kinds::k_crd, "", "widgets.example.com");
  REQUIRE(world.preflight(world.request).errors.empty());
  CHECK(world.finish().errors.at(0).kind == ErrorKind::unfinished);
  CHECK(world.has(kinds::k_crd, "", "widgets.example.com"));
}

TEST_CASE("a detach does not delete a Namespace while the member's discovery omits a CRD") {
  DetachWorld world;
  world.server("m").put(kinds::k_crd, object(R"({metadata: {name: widgets.example.com},
      spec: {scope: Namespaced, versions: [{name: v1, served: true}]},
      status: {conditions: [{type: Established, status: "True"}]}})"));
  REQUIRE(world.preflight(world.request).errors.empty());
  CHECK(world.finish().errors.at(0).kind == ErrorKind::unfinished);
  CHECK(world.has(kinds::k_namespace, "", "shop"));
}

TEST_CASE("a detach deletes nothing else while a custom resource waits for its operator") {
  DetachWorld world;
  const ResourceType widgets{"example.com/v1", "Widget", "widgets", true};
  world.server("m").discovery.resources.push_back({widgets, {"list", "delete"}, true});
  world.propagate(widgets, "shop", "blue");
  const auto set_finalizers = [&](const std::string& list) {
    REQUIRE(world.server("m").write({.verb = Verb::patch,
                                     .ref = {widgets, "shop", "blue"},
                                     .body = object("metadata: {finalizers: " + list + "}")}));
  };
  set_finalizers("[example.com/cleanup]");
  for (int run = 0; run < 2; ++run) {
    REQUIRE(world.preflight(world.request).errors.empty());
    CHECK(world.finish().errors.at(0).object == "Widget shop/blue");
    CHECK(world.has(kinds::k_config_map, "shop", "web"));
  }
  set_finalizers("null");
  CHECK_FALSE(world.has(widgets, "shop", "blue"));
  REQUIRE(world.preflight(world.request).errors.empty());
  CHECK(world.finish().errors.empty());
  CHECK_FALSE(world.has(kinds::k_namespace, "", "shop"));
}

TEST_CASE("a detach leaves what another control plane manages under the same name") {
  DetachWorld world;
  world.server("m").put(
      kinds::k_cluster_role_binding,
      object(fmt::format("metadata: {{name: '{}other'}}", k_account_role_prefix)));
  const auto from_template = [](Json manifest, const char* uid) {
    manifest["metadata"]["annotations"][k_template_uid_annotation] = uid;
    return manifest;
  };
  const ObjectRef web{kinds::k_config_map, "shop", "web"};
  const Json copy = world.server("m").get(web).value().json();
  Json work;
  work["spec"]["workload"]["manifests"].push_back(from_template(copy, "ours"));
  REQUIRE(world.control_plane().write(
      {.verb = Verb::patch, .ref = {kinds::k_work, "karmada-es-m", "web"}, .body = Object(work)}));
  REQUIRE(world.server("m").write(
      {.verb = Verb::update, .ref = web, .body = Object(from_template(copy, "theirs"))}));
  REQUIRE(world.preflight(world.request).errors.empty());
  CHECK(world.finish().errors.empty());
  CHECK(world.server("m").get(web).value_or(Object()).label(k_managed_label) == "true");
}

TEST_CASE("E20: if a deleting and a keeping detach race, each reports what really happened") {
  DetachWorld world;
  REQUIRE(world.preflight(world.request).errors.empty());
  const DetachState deleting = world.found.value();
  world.request.keeps_workloads = true;
  CHECK(objects_noted(world.preflight(world.request), Note::Kind::kept).empty());

  SUBCASE("the deleting detach stops once the other has recorded --keep-workloads") {
    const auto record = [&](View& view) {
      return record_keep_workloads(view, world.found.value());
    };
    REQUIRE(world.driver.run(Job{"m", {{.reconcile = record}}}).errors.empty());
    const Outcome stopped = world.driver.run(detach_job(deleting, 1min));
    CHECK(stopped.errors.size() == 1);
    CHECK(stopped.steps.empty());
    CHECK(objects_noted(world.finish(), Note::Kind::kept).size() == 2);
  }
  SUBCASE("nothing is reported as kept once the deleting detach has finished") {
    REQUIRE(world.driver.run(detach_job(deleting, 1min)).errors.empty());
    const Outcome outcome = world.finish();
    CHECK_FALSE(outcome.errors.empty());
    CHECK(objects_noted(outcome, Note::Kind::kept).empty());
  }
  SUBCASE("a copy that is already deleted is an error, and the other copies are kept") {
    const Object web = world.server("m").get({kinds::k_config_map, "shop", "web"}).value();
    REQUIRE(world.server("m").write(
        {.verb = Verb::remove, .ref = web.ref(kinds::k_config_map), .if_uid = web.uid()}));
    const Outcome outcome = world.finish();
    CHECK(outcome.errors.at(0).object == "ConfigMap shop/web");
    CHECK(objects_noted(outcome, Note::Kind::kept) == std::vector<std::string>{"Namespace shop"});
    CHECK_FALSE(world.control_plane().get({kinds::k_cluster, "", "m"}).has_value());
  }
}

TEST_CASE("E20: cancelling a detach loses no Work, even if it is killed after any write") {
  bool was_killed = true;
  for (std::size_t writes = 1; was_killed; ++writes) {
    CAPTURE(writes);
    DetachWorld world;
    world.request.keeps_workloads = true;
    REQUIRE(world.preflight(world.request).errors.empty());
    REQUIRE(world.driver.run(keep_workloads_job(world.found.value(), 1min)).errors.empty());

    const ClusterRegisterOptions cluster_options{.name = "m", .member = world.endpoint};
    Phase killed = cancel_detach_phase(cluster_options);
    killed.reconcile = [&, reconcile = killed.reconcile,
                        last = world.steps.size() + writes](View& view) {
      Plan plan = reconcile(view);
      plan.steps.resize(std::min(plan.steps.size(), last - world.steps.size()));
      return plan;
    };
    static_cast<void>(world.driver.run(Job{"m", {killed}}));
    const Outcome rerun = world.driver.run(Job{"m", {cancel_detach_phase(cluster_options)}});
    was_killed = !rerun.steps.empty();

    CHECK(rerun.errors.empty());
    const Objects works = world.control_plane().list({kinds::k_work});
    CHECK(works.size() == 2);
    for (const Object& work : works) {
      CHECK_FALSE(work.is_terminating());
      CHECK_FALSE(read_work(work).preserve);
      CHECK_FALSE(read_work(work).suspended);
    }
  }
}

TEST_CASE("E15: a detach deletes karmadactl's ServiceAccount only if the Cluster has its token") {
  DetachWorld world;
  const std::string by_karmadactl = "managedFields: [{manager: karmadactl}]";
  world.server("m").put(
      kinds::k_service_account,
      object("metadata: {namespace: karmada-cluster, name: karmada-m, " + by_karmadactl + "}"));
  world.server("m").put(kinds::k_secret, object("{data: {token: YQ==}, metadata: {namespace: "
                                                "karmada-cluster, name: karmada-m, " +
                                                by_karmadactl + "}}"));
  Json cluster = world.control_plane().get({kinds::k_cluster, "", "m"}).value().json();
  cluster["spec"]["secretRef"] = {{"namespace", "karmada-cluster"}, {"name", "own"}};
  world.control_plane().put(kinds::k_cluster, Object(std::move(cluster)));
  for (const bool is_same_token : {false, true}) {
    world.control_plane().put(kinds::k_secret,
                              object(fmt::format("{{data: {{token: {}}}, metadata: {{namespace: "
                                                 "karmada-cluster, name: own}}}}",
                                                 is_same_token ? "YQ==" : "Yg==")));
    REQUIRE(world.preflight(world.request).errors.empty());
    CHECK(world.found.value().unproven.empty() == is_same_token);
  }
  CHECK(world.finish().errors.empty());
  CHECK_FALSE(world.has(kinds::k_service_account, "karmada-cluster", "karmada-m"));
}
