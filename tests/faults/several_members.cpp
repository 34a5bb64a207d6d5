#include "tests/faults/several_members.hpp"

#include <fmt/core.h>

#include "kubeio/yaml/yaml.hpp"
#include "tests/faults/scenario_setup.hpp"

namespace faults::several {
namespace {

using setup::k_on_control_plane;

std::int64_t web_replicas_on(const ApiServer& member) {
  const auto web = member.store.get(setup::k_web);
  return web ? kubeio::integer_at(web->json(), "spec.replicas") : 0;
}

bool is_write_request(const Request& request) {
  return request.type == Request::Type::creation || request.type == Request::Type::change;
}

/// The writes for member2, and the reads of its Cluster. The scenarios for one member cover every
/// request, so these only have to show that a fault for one member leaves both fit for a rerun.
bool is_main_request_for_member2(const Request& request) {
  return request.text.find(is_write_request(request) ? "member2" : "Cluster member2") !=
         std::string::npos;
}

}  // namespace

void join_member(Fleet& fleet, const std::string& name, const std::string& flags) {
  fleet.run_or_throw("join " + name + " --cluster-kubeconfig @" + name + k_on_control_plane +
                     flags);
}

void register_member(Fleet& fleet, const std::string& name, const std::string& flags) {
  fleet.run_or_throw(setup::register_line(fleet) + " --kubeconfig @" + name + flags);
}

ApiServer& join_three_members(Fleet& fleet) {
  ApiServer& member3 = fleet.add("member3");
  for (const char* name : {"member1", "member2", "member3"}) {
    join_member(fleet, name);
  }
  fleet.settle();
  return member3;
}

std::shared_ptr<MemoryFile> members_kubeconfig(Fleet& fleet) {
  Json merged;
  for (const ApiServer* member : {&fleet.member1, &fleet.member2}) {
    Json own = kubeio::parse_yaml(kubeconfig_for(*member, member->administrator())).value();
    Json user = own["users"].front();
    Json context = own["contexts"].front();
    user["name"] = member->name;
    context["context"]["user"] = member->name;
    merged["users"].push_back(user);
    merged["contexts"].push_back(context);
    merged["clusters"].push_back(own["clusters"].front());
  }
  return std::make_shared<MemoryFile>(kubeio::to_text(merged));
}

void propagate_web(Fleet& fleet, const std::string& placement) {
  Fleet::create(fleet.control_plane, setup::k_shop);
  Fleet::create(fleet.control_plane, setup::k_config);
  Fleet::create(fleet.control_plane, fmt::format(R"(
kind: Deployment
metadata: {{namespace: shop, name: web}}
spec:
  replicas: 4
  selector: {{matchLabels: {{app: web}}}}
  template:
    metadata: {{labels: {{app: web}}}}
    spec:
      containers: [{{name: web, image: web, envFrom: [{{configMapRef: {{name: web}}}}]}}]
---
kind: PropagationPolicy
metadata: {{namespace: shop, name: web}}
spec:
  propagateDeps: true
  placement: {{{}}}
  resourceSelectors: [{{apiVersion: apps/v1, kind: Deployment, name: web}}])",
                                                 placement));
  fleet.settle();
  require(web_replicas_on(fleet.member1) > 0, "the application has not reached member1");
}

void keep_unready_on(Fleet& fleet, const std::string& member) {
  Fleet::create(fleet.control_plane, fmt::format(R"(
kind: OverridePolicy
metadata: {{namespace: shop, name: {0}}}
spec:
  resourceSelectors: [{{apiVersion: apps/v1, kind: Deployment}}]
  overrideRules:
  - targetCluster: {{clusterNames: [{0}]}}
    overriders: {{annotationsOverrider: [{{operator: add, value: {{unready: "true"}}}}]}})",
                                                 member));
  fleet.settle();
}

/// Two replicas run on each of member1 and member2, and all may move to member3.
TestedCommand drain_together(Fleet& fleet) {
  const ApiServer& member3 = join_three_members(fleet);
  propagate_web(fleet, k_two_then_third + ", " + k_divided);
  return {.line = "drain member1 member2 --wait=1m" + k_on_control_plane,
          .check = [&fleet, &member3](const Program&) {
            for (const ApiServer* member : {&fleet.member1, &fleet.member2}) {
              const std::int64_t replicas = web_replicas_on(*member);
              require(replicas == 2 || (replicas == 0 && web_replicas_on(member3) == 4),
                      member->name + " has taken replicas, or lost them before member3 had them");
            }
          }};
}

/// That drain has run out of time, since the application does not start on member3.
TestedCommand drain_together_cancelling(Fleet& fleet) {
  const std::string line = drain_together(fleet).line;
  keep_unready_on(fleet, "member3");
  require(fleet.run(line + " --wait=10s").exit_code() == 4, "the drain has not stopped halfway");
  return {.line = line + " --cancel", .check = [&fleet](const Program&) {
            require(web_replicas_on(fleet.member1) == 2 && web_replicas_on(fleet.member2) == 2,
                    "a drained member has gained or lost replicas");
          }};
}

TestedCommand rotate_several(Fleet& fleet) {
  join_member(fleet, "member1");
  join_member(fleet, "member2");
  const auto stored = [&fleet](const ApiServer& member) {
    const auto secret =
        fleet.control_plane.store.get({kinds::k_secret, "karmada-cluster", member.name});
    return secret ? secret->secret_data("token") : "none";
  };
  const Words old = {stored(fleet.member1), stored(fleet.member2)};
  const auto check = [&fleet, stored, old](const Program& run) {
    for (const ApiServer* member : {&fleet.member1, &fleet.member2}) {
      const auto works = [&](const std::string& token) {
        return member->authenticate({.token = kubeio::Sensitive(token)}).has_value();
      };
      require(works(stored(*member)), member->name + " refuses the stored token");
      require(run.exit_code() != 0 || !(works(old.front()) || works(old.back())),
              "an old token still works on " + member->name);
    }
  };
  return {.line = "rotate member1 member2" + k_on_control_plane,
          .check = check,
          .selects = is_main_request_for_member2};
}

/// Only member1's agent is due. A rerun has to finish the rotation even once the new certificate is
/// stored, and nothing expires any more.
TestedCommand rotate_expiring(Fleet& fleet) {
  register_member(fleet, "member1", " --cert-expiration-seconds=86400");
  join_member(fleet, "member2");
  const auto pod_annotations = [&fleet] {
    const auto agent =
        fleet.member1.store.get({kinds::k_deployment, "karmada-system", "karmada-agent"});
    return kubeio::map_at(agent.value().json(), "spec.template.metadata.annotations");
  };
  const auto check = [pod_annotations, old = pod_annotations()](const Program& run) {
    require(run.exit_code() != 0 || pod_annotations() != old,
            "the agent has not been restarted for its new certificate");
  };
  return {.line = "rotate --expiring 2d" + k_on_control_plane,
          .check = check,
          .selects = is_write_request};
}

TestedCommand cordon_several(Fleet& fleet) {
  for (const char* name : {"member1", "member2"}) {
    join_member(fleet, name);
    fleet.control_plane.patch({kinds::k_cluster, "", name},
                              {{"metadata", {{"labels", {{"tier", "edge"}}}}}});
  }
  return {.line = "cordon -l tier=edge" + k_on_control_plane,
          .undo = "uncordon member1 member2" + k_on_control_plane};
}

TestedCommand unregister_several(Fleet& fleet) {
  register_member(fleet, "member1");
  register_member(fleet, "member2");
  const auto file = members_kubeconfig(fleet);
  return {.line = "unregister member1 member2 --karmada-config @karmada --cluster-kubeconfig " +
                  file->path(),
          .rerun_args = setup::k_ignore_not_found,
          .check = [file](const Program&) {},  // The file has to outlive the scenario.
          .selects = is_main_request_for_member2};
}

}  // namespace faults::several
