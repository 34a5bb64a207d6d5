#include "core/operations/attach/agent_update.hpp"

#include <doctest/doctest.h>

#include "kubeio/base/text.hpp"
#include "tests/unit/core/world.hpp"

using namespace core;

namespace {

const Object& edited_agent() {
  static const Object k_deployment = testing::object(R"(
metadata: {namespace: karmada-system, name: karmada-agent}
spec:
  replicas: 3
  template:
    spec:
      containers:
      - {name: sidecar, image: proxy, args: [--cluster-region=theirs]}
      - name: renamed
        image: old
        command: [/bin/karmada-agent, --cluster-name=m, --cluster-region, eu, --cluster-zones=a]
        args: [--cluster-zones=b, "--controllers=*,certRotation", --cluster-namespace=own, --v=4,
               "--cluster-api-endpoint=https://inside", --report-secrets=KubeImpersonator]
)");
  return k_deployment;
}

struct UpdatedAgent {
  explicit UpdatedAgent(const AgentChanges& changes, const std::string& cluster_spec = "{}") {
    const Agent agent = read_agent(edited_agent()).value_or(Agent());
    const Cluster cluster = read_cluster(testing::object("spec: " + cluster_spec));
    cluster_options = updated_register_options({.name = "m", .api_endpoint = "https://laptop"},
                                               agent, cluster, changes);
    body = updated_deployment(agent, cluster_options, changes);
  }

  [[nodiscard]] std::string words(const char* field) const {
    return kubeio::join(
        kubeio::texts_at(kubeio::at(body, "spec.template.spec.containers")[1], field), " ");
  }

  ClusterRegisterOptions cluster_options;
  Json body;
};

TEST_CASE("a new image for an agent changes nothing else") {
  CHECK(UpdatedAgent({}).body == edited_agent().json());
  const UpdatedAgent updated({.image = "new"}, "{provider: set-by-hand, region: eu}");
  Json expected = edited_agent().json();
  expected["spec"]["template"]["spec"]["containers"][1]["image"] = "new";
  CHECK(updated.body == expected);
  CHECK(updated.cluster_options.api_endpoint == "https://inside");
  CHECK(updated.cluster_options.ns == "own");
  CHECK_FALSE(updated.cluster_options.reports_credentials);
}

TEST_CASE("a given flag replaces the agent's own, in its command or args and in either form") {
  const UpdatedAgent updated({.replicas = 2,
                              .rotates_certificate = false,
                              .provider = "p",
                              .region = "us",
                              .zones = std::vector<std::string>{"c"}});
  CHECK(updated.words("command") ==
        "/bin/karmada-agent --cluster-name=m --cluster-region=us --cluster-zones=c");
  CHECK(updated.words("args") ==
        "--controllers=* --cluster-namespace=own --v=4 --cluster-api-endpoint=https://inside "
        "--report-secrets=KubeImpersonator --cluster-provider=p");
  CHECK(kubeio::integer_at(updated.body, "spec.replicas") == 2);
}

TEST_CASE("an agent's flag that contradicts the Cluster is changed to the Cluster's value") {
  const UpdatedAgent updated({.image = "new"}, "{region: us}");
  CHECK(updated.cluster_options.region == "us");
  CHECK(updated.words("command").find("--cluster-region=us") != std::string::npos);
}

}  // namespace
