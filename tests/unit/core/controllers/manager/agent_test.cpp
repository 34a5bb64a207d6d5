#include "core/controllers/manager/agent.hpp"

#include <doctest/doctest.h>
#include <fmt/core.h>

#include "core/api/cluster.hpp"
#include "core/api/kinds.hpp"
#include "core/controllers/cluster/csr_approver.hpp"
#include "core/controllers/manager/cert_rotation_controller.hpp"
#include "kubeio/base/text.hpp"
#include "kubeio/kubeconfig/kubeconfig.hpp"
#include "tests/unit/core/world.hpp"

namespace {

using namespace core;
using kubeio::encode_base64;
using testing::object;

const kubeio::Subject k_agent{"system:karmada:agent:m1", {k_agents_group}};
const Endpoint k_member{"m1", "agent"};

struct AgentWorld : testing::World {
  AgentWorld() {
    driver.connect(k_member, {.server = "https://m1"});
    control_plane().put(kinds::k_namespace, object("metadata: {name: karmada-system}"));
    control_plane().put(kinds::k_namespace, object("metadata: {name: karmada-cluster}"));
  }

  Object start(const std::string& spec) {
    start_agent(driver, loop, {"m1", "m1-id", k_member}, {}, {.identity = "a"});
    return control_plane().put(
        kinds::k_cluster,
        object("{metadata: {name: m1, finalizers: [karmada.io/cluster-controller]}, "
               "spec: " +
               spec + "}"));
  }

  std::optional<Object> heartbeat() {
    return control_plane().get({kinds::k_lease, k_cluster_namespace, "m1"});
  }
};

TEST_CASE_FIXTURE(AgentWorld,
                  "an agent reports status without patches, until its Cluster is gone") {
  const Object cluster = start("{id: m1-id, syncMode: Pull}");
  const ObjectRef ref = cluster.ref(kinds::k_cluster);
  loop.run_for(65s);
  CHECK(read_cluster(control_plane().get(ref).value()).is_ready());
  CHECK(heartbeat().value().meta().owners.at(0).uid == cluster.uid());
  const std::string renewed = heartbeat()->text("spec.renewTime");
  CHECK(renewed == kubeio::format_micro_time(loop.now() - 5s));
  CHECK(control_plane().get({kinds::k_lease, k_system_namespace, "karmada-agent-m1"}));
  for (const Step& step : steps) {
    CHECK(step.write.verb != Verb::patch);
  }
  REQUIRE(control_plane().write({.verb = Verb::remove, .ref = ref, .if_uid = cluster.uid()}));
  loop.run_for(1min);
  CHECK(heartbeat()->text("spec.renewTime") > renewed);  // Works may remain to be deleted.
  REQUIRE(control_plane().write({Verb::patch, ref, "", object("metadata: {finalizers: null}")}));
  loop.run_for(1min);
  CHECK(!control_plane().get(ref));
  CHECK(!heartbeat());
}

TEST_CASE_FIXTURE(AgentWorld, "an agent reports nothing for a Cluster that is not its own") {
  std::string spec;
  SUBCASE("the Cluster has another ID") {
    spec = "{id: other, syncMode: Pull}";
  }
  SUBCASE("the Cluster is in push mode") {
    spec = "{id: m1-id, syncMode: Push}";
  }
  const ObjectRef ref = start(spec).ref(kinds::k_cluster);
  loop.run_for(1min);
  CHECK(!find_condition(control_plane().get(ref).value(), "Ready"));
  CHECK(!heartbeat());
}

TEST_CASE("a CSR is approved only for an agent's certificate, and an authorized requester") {
  struct Case {
    const char* what;
    bool approved;
    kubeio::Subject subject = k_agent;
    std::string user = "system:bootstrap:abcdef";
    std::string allowed_subresource = "clusteragent";
    std::string usages = "client auth, digital signature, key encipherment";
    std::string signer = k_client_signer;
  };
  for (const Case& c : std::vector<Case>{
           {"a token", true},
           {.what = "no encipherment",
           .approved = true,
           .usages = "client auth, digital signature"},
           {"an agent for itself", true, k_agent, k_agent.common_name, "selfclusteragent"},
           {"an agent for another", false, k_agent, "system:karmada:agent:m2", "selfclusteragent"},
           {.what = "no permission", .approved = false, .allowed_subresource = "nothing"},
           {"another name", false, {"admin", {k_agents_group}}},
           {"a second group", false, {k_agent.common_name, {k_agents_group, "system:masters"}}},
           {.what = "a server's usage",
           .approved = false,
           .usages = "client auth, digital signature, server auth"},
           {.what = "another signer", .approved = false, .signer = "example.com/other"}}) {
    CAPTURE(c.what);
    testing::World world;
    world.control_plane().allows = [&](const kubeio::Access& access) {
      return access.who.user == c.user && access.who.groups == std::vector<std::string>{"g"} &&
             access.subresource == c.allowed_subresource;
    };
    const Object csr = world.control_plane().put(
        kinds::k_csr,
        object(fmt::format("{{metadata: {{name: r}}, spec: {{request: '{}', username: '{}', "
                           "groups: [g], usages: [{}], signerName: {}}}}}",
                           encode_base64(kubeio::make_csr(c.subject).value().pem), c.user, c.usages,
                           c.signer)));
    world.driver.start({"approval", k_control_plane, {kinds::k_csr}, reconcile_csr});
    world.loop.run_for(1s);
    CHECK(
        find_condition(*world.control_plane().get(csr.ref(kinds::k_csr)), "Approved").has_value() ==
        c.approved);
  }
}

TEST_CASE_FIXTURE(AgentWorld,
                  "an expiring certificate is renewed, unless the Secret has a newer one") {
  // Certificates are issued by the real clock, so each lifetime is extended by the time that the
  // virtual clock is ahead.
  const Duration until_now = loop.now() - std::chrono::system_clock::now();
  const auto authority = kubeio::make_ca({"ca"}, 24h).value();
  const auto lasting = [&](Duration more, const std::string& server_url) {
    const auto pair = kubeio::issue_certificate(authority, k_agent, {}, until_now + more).value();
    return Connection{.server = server_url, .client_certificate = pair.pem, .client_key = pair.key};
  };
  const auto store = [&](const Connection& connection) {
    const auto config = kubeio::write_kubeconfig({"c", "k", "", connection}, "m1");
    server("m1").put(
        kinds::k_secret,
        object(fmt::format("{{metadata: {{namespace: agent, name: karmada-kubeconfig}}, "
                           "data: {{karmada-kubeconfig: '{}'}}}}",
                           encode_base64(config.reveal()))));
  };
  const Connection old = lasting(1h, "https://hub");
  const Duration long_life = 24h * 365 * 50;
  bool leading = true;
  std::size_t requests = 1;
  SUBCASE("the Secret has the same certificate") {
    store(old);
  }
  SUBCASE("the Secret is for another control plane") {
    store(lasting(long_life, "https://elsewhere"));
  }
  SUBCASE("another replica has renewed the certificate") {
    store(lasting(long_life, "https://hub"));
    requests = 0;
  }
  SUBCASE("another replica is the leader") {
    leading = false;
    requests = 0;
  }
  CertRotationController cert_rotation(old, {"m1", k_member, "agent", 0.5});
  driver.start("renewal", [&](View& view) { return cert_rotation.reconcile(view, leading); });
  loop.run_for(20min);
  const auto made = control_plane().list({kinds::k_csr});
  REQUIRE(made.size() == requests);
  for (const Object& csr : made) {
    CHECK(kubeio::parse_csr(*kubeio::decode_base64(csr.text("spec.request")))->subject == k_agent);
  }
}

}  // namespace
