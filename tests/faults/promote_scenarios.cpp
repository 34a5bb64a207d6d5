#include "tests/faults/promote_scenarios.hpp"

#include "tests/faults/scenario_setup.hpp"

namespace faults {
namespace {

/// Attaches both members, and creates an application on member1 alone. After any run it must be
/// unchanged there, and absent on member2.
TestedCommand promoting(Fleet& fleet, const std::string& selection) {
  fleet.run_or_throw(setup::k_join);
  fleet.run_or_throw("join member2 --cluster-kubeconfig @member2" + setup::k_on_control_plane);
  for (const char* yaml : {setup::k_shop, setup::k_config, setup::k_frontend}) {
    Fleet::create(fleet.member1, yaml);
  }
  const ObjectRef config{kinds::k_config_map, "shop", "web"};
  const auto check = [&fleet, config,
                      before = fleet.member1.store.get(setup::k_web).value()](const Program& run) {
    const Object web = fleet.member1.store.get(setup::k_web).value_or(Object());
    const Object settings = fleet.member1.store.get(config).value_or(Object());
    require(web.uid() == before.uid() && web.json()["spec"] == before.json()["spec"] &&
                settings.text("data.colour") == "blue",
            "the member's application has changed");
    require(!fleet.member2.store.get(config) && !fleet.member2.store.get(setup::k_web),
            "the application has spread to member2");
    require(run.exit_code() != 0 || (web.label("karmada.io/managed") == "true" &&
                                     settings.label("karmada.io/managed") == "true"),
            "Karmada has not taken the application over");
  };
  return {.line = "promote " + selection + " -n shop -C member1" + setup::k_on_control_plane,
          .check = check};
}

}  // namespace

TestedCommand promote_with_dependencies(Fleet& fleet) {
  return promoting(fleet, "deployment web --dependencies");
}

TestedCommand promote_contested_namespace(Fleet& fleet) {
  Fleet::create(fleet.control_plane, R"(
kind: ClusterPropagationPolicy
metadata: {name: everywhere}
spec: {placement: {}, resourceSelectors: [{apiVersion: v1, kind: ConfigMap, namespace: shop,
       labelSelector: {matchLabels: {shared: "true"}}}]})");
  TestedCommand tested = promoting(fleet, "--all");
  Json labelled;
  labelled["metadata"]["labels"]["shared"] = "true";
  fleet.member1.patch({kinds::k_config_map, "shop", "web"}, labelled);
  return tested;
}

TestedCommand promote_over_another_template(Fleet& fleet) {
  TestedCommand tested = promoting(fleet, "deployment web --dependencies");
  Fleet::create(fleet.control_plane, setup::k_shop);
  Fleet::create(fleet.control_plane,
                "{kind: ConfigMap, metadata: {namespace: shop, name: web}, data: {colour: red}}");
  tested.is_refused = true;
  return tested;
}

}  // namespace faults
