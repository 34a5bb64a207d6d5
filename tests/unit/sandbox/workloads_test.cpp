#include "sandbox/workloads.hpp"

#include <doctest/doctest.h>

#include "kubeio/yaml.hpp"

namespace sandbox {
namespace {

Object object(const std::string& yaml) {
  return Object(kubeio::parse_yaml(yaml).value());
}

TEST_CASE("a status is reported once, and not again as time passes") {
  for (const char* yaml : {
           "{kind: Deployment, metadata: {generation: 2}, spec: {replicas: 3}}",
           "{kind: Deployment, spec: {replicas: 0}, status: {replicas: 1, readyReplicas: 1}}",
           "{kind: StatefulSet, spec: {replicas: 3}}",
           "{kind: ReplicaSet, spec: {replicas: 3}}",
           "{kind: Service, spec: {type: LoadBalancer}}",
       }) {
    for (const bool up : {true, false}) {
      CAPTURE(yaml);
      CAPTURE(up);
      Json json = object(yaml).json();
      json.merge_patch(status_patch(Object(json), up, Time()).value().json());
      CHECK_FALSE(status_patch(Object(json), up, Time() + 1h).has_value());
    }
  }
  CHECK_FALSE(status_patch(object("{kind: Service, spec: {}}"), true, Time()).has_value());
}

TEST_CASE("only a container that runs karmada-agent is an agent") {
  const auto spec_of = [](const std::string& container) {
    return agent_spec(object("spec: {template: {spec: {containers: [{}, " + container + "]}}}"));
  };
  CHECK_FALSE(spec_of("{command: [/bin/not-karmada-agent]}").has_value());
  CHECK_FALSE(spec_of("{args: [karmada-agent]}").has_value());
  const auto agent = spec_of("{command: [/bin/karmada-agent, --a], args: [--b]}").value();
  CHECK(agent.args == std::vector<std::string>{"--a", "--b"});
  CHECK(agent.service_account == "default");
}

TEST_CASE("paths into a mounted Secret become local, and no others") {
  const AgentSpec spec{.args = {"--a=/etc/hub/config", "/etc/hub/x=y", "--b=/etc/hubs/config", ""},
                       .mounts = {{"keys", "/etc/hub"}}};
  CHECK(local_args(spec, "/pod") == std::vector<std::string>{"--a=/pod/keys/config",
                                                             "/pod/keys/x=y",
                                                             "--b=/etc/hubs/config", ""});
}

}  // namespace
}  // namespace sandbox
