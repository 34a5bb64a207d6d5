#include "core/membership/ownership.hpp"

#include <doctest/doctest.h>

#include "core/api/kinds.hpp"
#include "core/membership/agent_objects.hpp"
#include "core/removal/contents.hpp"
#include "tests/unit/core/world.hpp"

using namespace core;
using testing::object;

TEST_CASE("an object is deleted, released or left according to its creator and attachments") {
  const std::string ours = "labels: {karmada.io/deployed-by: karmadactl}";
  const std::string by_karmadactl = "managedFields: [{manager: kubectl-karmada}]";
  struct Row {
    std::string creator;
    std::string list;
    bool unrecorded;
    Disposition disposition;
  };
  for (const Row& row :
       std::vector<Row>{{ours, "hub/m", false, Disposition::remove},
                        {ours, "", false, Disposition::remove},
                        {ours, "hub/m,other/m", false, Disposition::release},
                        {ours, "other/m", false, Disposition::leave},
                        {ours, "hub/m2", true, Disposition::leave},
                        {by_karmadactl, "", true, Disposition::remove},
                        {by_karmadactl, "unrecorded,hub/m", false, Disposition::release},
                        {by_karmadactl, "unrecorded", false, Disposition::leave},
                        {by_karmadactl, "unrecorded", true, Disposition::remove},
                        {by_karmadactl, "unrecorded,other/m", true, Disposition::release},
                        {"managedFields: [{manager: helm}]", "", true, Disposition::leave}}) {
    CAPTURE(row.creator);
    CAPTURE(row.list);
    const Object seen = object("metadata: {" + row.creator + ", annotations: {" +
                               k_attachments_annotation + ": '" + row.list + "'}}");
    CHECK(disposition_of(seen, {"hub", "m", row.unrecorded}) == row.disposition);
  }
}

TEST_CASE("an agent's container is recognized by its flags, as --flag=value or --flag value") {
  const auto agent = read_agent(object(R"(
spec:
  template:
    spec:
      serviceAccountName: sa
      volumes: [{name: other, secret: {secretName: wrong}}, {name: config, secret: {secretName: right}}]
      containers:
        - {name: sidecar, args: [--cluster-name=not-an-agent]}
        - args: [--cluster-name, edge, --karmada-kubeconfig=/etc/k/config]
          volumeMounts: [{name: other, mountPath: /etc/kube}, {name: config, mountPath: /etc/k}]
)"));
  REQUIRE(agent.has_value());
  CHECK(agent->cluster == "edge");
  CHECK(agent->kubeconfig_secret == "right");
  CHECK(agent->kubeconfig_key == "config");
  CHECK_FALSE(
      read_agent(object("spec: {template: {spec: {containers: [{args: [--cluster-name=x]}]}}}"))
          .has_value());
}

TEST_CASE("lost_with omits default objects, owned objects and those that are deleted anyway") {
  testing::World world;
  const Object shop =
      world.control_plane().put(kinds::k_namespace, object("metadata: {name: shop}"));
  const auto put = [&](const ResourceType& type, const std::string& meta) {
    world.control_plane().put(type, object("metadata: {namespace: shop, " + meta + "}"));
  };
  put(kinds::k_service_account, "name: default");
  put(kinds::k_config_map, "name: kube-root-ca.crt");
  put(kinds::k_deployment, "name: going");
  put(kinds::k_secret, "name: derived, ownerReferences: [{apiVersion: apps/v1, kind: Deployment}]");
  put(kinds::k_secret, "name: operators, ownerReferences: [{apiVersion: v1, kind: Namespace}]");
  put(kinds::k_secret, "name: local");
  const auto find_lost = [&] {
    std::optional<Observed<std::vector<std::string>>> lost;
    const auto reconcile = [&](View& view) {
      lost = lost_with(view, k_control_plane, shop,
                       [](const Object& item) { return item.name() == "going"; });
      return Plan();
    };
    static_cast<void>(world.driver.run(Job{"look", {{.reconcile = reconcile}}}));
    return *lost;
  };

  SUBCASE("with complete discovery") {
    CHECK(*find_lost() == std::vector<std::string>{"Secret shop/local", "Secret shop/operators"});
  }
  SUBCASE("with partial discovery, the result is unknown") {
    world.control_plane().discovery.failed = {"metrics.k8s.io/v1beta1"};
    CHECK(find_lost().has_failed());
  }
}
