#include "sandbox/pods.hpp"

#include <doctest/doctest.h>

#include "kubeio/yaml/yaml.hpp"
#include "sandbox/node.hpp"

namespace sandbox {
namespace {

Object object(const std::string& yaml) {
  return Object(kubeio::parse_yaml(yaml).value());
}

Object patched(const Object& before, const kubeio::Write& write) {
  Json json = before.json();
  json.merge_patch(write.body.json());
  return Object(json);
}

TEST_CASE("a Pod's state is reported once, and other writers' conditions are kept") {
  const Object pod = object(
      "{spec: {containers: [{name: a}]}, status: {phase: Pending, conditions: [{type: "
      "PodScheduled}]}}");
  for (const PodState state : {PodState::unready, PodState::ready, PodState::succeeded}) {
    const Object reported = patched(pod, report_state(pod, state, Time()).value());
    CHECK_FALSE(report_state(reported, state, Time() + 1h).has_value());
    CHECK(kubeio::text_at(*kubeio::items_at(reported.json(), "status.conditions").front(),
                          "type") == "PodScheduled");
  }
  CHECK_FALSE(report_state(pod, PodState::pending, Time()).has_value());
  CHECK_FALSE(report_state(object("status: {phase: Failed}"), PodState::ready, Time()).has_value());
}

TEST_CASE("a Pod's state follows from its images, its owner and the unready annotation") {
  const Object plain = object("spec: {containers: [{image: web}]}");
  const Object of_job = object("metadata: {ownerReferences: [{kind: Job}]}");
  const Object marked =
      object(std::string("metadata: {annotations: {") + k_unready_annotation + ": 'true'}}");
  CHECK(state_of(plain, plain) == PodState::ready);
  CHECK(state_of(plain, marked) == PodState::unready);
  CHECK(state_of(of_job, plain) == PodState::succeeded);
  CHECK(state_of(of_job, marked) == PodState::unready);
  CHECK(state_of(object("spec: {containers: [{image: a}, {image: b/fake}]}"), plain) ==
        PodState::pending);
}

TEST_CASE("a volume is deleted only if it is the sandbox's, Released, and has policy Delete") {
  const Object claim = object(
      "metadata: {name: data, uid: u, annotations: {volume.kubernetes.io/storage-provisioner: p}}");
  const auto volume = [&](const std::string& policy, const std::string& phase) {
    Json json = provision(claim, object("reclaimPolicy: " + policy)).value().body.json();
    json["status"]["phase"] = phase;
    return Object(json);
  };
  CHECK(reclaim(volume("Delete", "Released")).has_value());
  CHECK_FALSE(reclaim(volume("Delete", "Bound")).has_value());
  CHECK_FALSE(reclaim(volume("Retain", "Released")).has_value());
  CHECK_FALSE(
      reclaim(object("{spec: {persistentVolumeReclaimPolicy: Delete}, status: {phase: Released}}"))
          .has_value());
  CHECK_FALSE(provision(object("metadata: {name: static}"), Object()).has_value());
}

TEST_CASE("a terminating Pod is deleted, unless it is only waiting for finalizers") {
  const auto is_deleted = [](const std::string& metadata) {
    return finish_deletion(object("metadata: {" + metadata + "}")).has_value();
  };
  CHECK(is_deleted("deletionGracePeriodSeconds: 30, finalizers: [a]"));
  CHECK(is_deleted("deletionGracePeriodSeconds: 0"));
  CHECK_FALSE(is_deleted("deletionGracePeriodSeconds: 0, finalizers: [a]"));
}

TEST_CASE("a Node keeps the taints that a user gave it") {
  const Object node = object("spec: {taints: [{key: node.kubernetes.io/not-ready}, {key: spot}]}");
  const Object after = patched(node, untaint(node).value());
  CHECK(kubeio::at(after.json(), "spec") == object("taints: [{key: spot}]").json());
  CHECK_FALSE(untaint(after).has_value());
}

TEST_CASE("only a container that runs karmada-agent is an agent") {
  const auto spec_of = [](const std::string& container) {
    return agent_spec(object("spec: {containers: [{}, " + container + "]}"));
  };
  CHECK_FALSE(spec_of("{command: [/bin/not-karmada-agent]}").has_value());
  CHECK_FALSE(spec_of("{args: [karmada-agent]}").has_value());
  const auto agent = spec_of("{command: [/bin/karmada-agent, --a], args: [--b]}").value();
  CHECK(agent.args == std::vector<std::string>{"--a", "--b"});
  CHECK(agent.service_account == "default");
}

TEST_CASE("only the paths inside a mounted Secret are rewritten to local paths") {
  const AgentSpec spec{.args = {"--a=/etc/hub/config", "/etc/hub/x=y", "--b=/etc/hubs/config", ""},
                       .mounts = {{"keys", "/etc/hub"}}};
  CHECK(local_args(spec, "/pod") == std::vector<std::string>{"--a=/pod/keys/config",
                                                             "/pod/keys/x=y",
                                                             "--b=/etc/hubs/config", ""});
}

}  // namespace
}  // namespace sandbox
