#include <doctest/doctest.h>

#include "kubeio/yaml/yaml.hpp"
#include "tests/faults/operations/fixture.hpp"
#include "tests/faults/several_members.hpp"

// Tests `upgrade` against a fleet in memory.
namespace faults {
namespace {

TEST_SUITE_BEGIN("upgrade");

const std::string k_good_image = "example.invalid/karmada-agent:v2";
const std::string k_stuck_image = "example.invalid/karmada-agent:fake";
const std::string k_crashing_image = "example.invalid/karmada-agent:crash";
const std::string k_mirror = "mirror.invalid/";

/// A fleet of two pull members.
class PullFleet : public RecordedFleet {
 public:
  PullFleet() {
    expect(0, register_command());
    expect(0, register_command("member2") + " --cluster-name member2");
    old_image = image_on(member1);
  }

  static std::string line(const std::string& members, const std::string& image) {
    return "upgrade " + members + " --wait=1m --kubeconfig @karmada --karmada-agent-image " + image;
  }

  static Json agent_container(const ApiServer& member) {
    const Object deployment = member.store.get(k_agent_deployment).value();
    return kubeio::at(deployment.json(), "spec.template.spec.containers").front();
  }

  static std::string image_on(const ApiServer& member) {
    return kubeio::text_at(agent_container(member), "image");
  }

  static void set_container(ApiServer& member, const Json& container) {
    Json changes;
    changes["spec"]["template"]["spec"]["containers"] = Json::array({container});
    member.patch(k_agent_deployment, changes);
  }

  static void set_image(ApiServer& member, const std::string& image) {
    Json container = agent_container(member);
    container["image"] = image;
    set_container(member, container);
  }

  static std::string results(const Program& run) {
    Words all;
    for (const Json* member : kubeio::items_at(run.report.fields.json(), "members")) {
      all.push_back(kubeio::text_at(*member, "result"));
    }
    return kubeio::join(all, " ");
  }

  [[nodiscard]] std::string record() const {
    return cluster().object.annotation("musterctl.karmada.io/upgrade");
  }

  /// Injects the fault into each request after member1's image has changed.
  FaultInjector once_changed(Fault fault) {
    return [this, fault](const Request&) {
      return image_on(member1) != old_image ? fault : Fault::none;
    };
  }

  /// Calls `action` after each write to a Lease on the control plane.
  void on_lease_write(std::function<void(const Object&)> action) {
    control_plane.on_write = [next = control_plane.on_write, action = std::move(action)](
                                 const User& user, const kubeio::Write& write,
                                 const ApiServer::Written& result) {
      next(user, write, result);
      if (result && *result && write.ref.type == kinds::k_lease) {
        action(**result);
      }
    };
  }

  /// Makes the command watch a Lease that the test writes in the agent's place. Each image has a
  /// holder of its own, whose identity begins with `host`.
  void stand_in_for_the_agent(const std::string& host, Duration skew, bool renews) {
    const ObjectRef lease{kinds::k_lease, "default", "karmada-agent-member1"};
    Json container = agent_container(member1);
    container["args"] = Words{"--leader-elect-resource-namespace=default"};
    set_container(member1, container);  // The fake kubelet ignores `args`.
    create(control_plane,
           "{kind: Lease, metadata: {namespace: default, name: karmada-agent-member1}}");
    on_lease_write([=, this](const Object& written) {
      const std::string holder = host + image_on(member1);
      const Object held = control_plane.store.get(lease).value();
      if (written.ns() != lease.ns && (renews || held.text("spec.holderIdentity") != holder)) {
        const std::string now = kubeio::format_micro_time(control_plane.loop.now() + skew);
        control_plane.patch(
            lease,
            {{"spec",
              {{"holderIdentity", holder}, {"leaseDurationSeconds", 15}, {"renewTime", now}}}});
      }
    });
  }

  /// The fake kubelet creates no Pods, so a test that needs one adds it.
  ObjectRef add_pod(const std::string& image, const std::string& status = "{}") {
    create(member1, R"(
kind: Pod
metadata:
  namespace: karmada-system
  name: karmada-agent-1-a
  labels: {app: karmada-agent, pod-template-hash: "1"}
  finalizers: [example.com/slow]
  ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: karmada-agent-1, uid: set}]
spec: {containers: [{name: karmada-agent, image: ")" +
                        image + R"("}]})");
    const ObjectRef ref{kinds::k_pod, "karmada-system", "karmada-agent-1-a"};
    member1.set_status(ref, kubeio::parse_yaml(status).value());
    return ref;
  }

  /// Gives member1 a webhook that adds a mirror to each image that a patch of a Deployment sets.
  void add_mirroring_webhook() {
    member1.mutate = [](kubeio::Write& write) {
      const Json& containers = kubeio::at(write.body.json(), "spec.template.spec.containers");
      if (write.ref != k_agent_deployment || containers.empty()) {
        return;
      }
      const std::string image = kubeio::text_at(containers.front(), "image");
      Json body = write.body.json();
      body["spec"]["template"]["spec"]["containers"][std::size_t{0}]["image"] =
          image.starts_with(k_mirror) ? image : k_mirror + image;
      write.body = Object(std::move(body));
    };
  }

  std::string old_image;
};

/// A fleet of five pull members.
class LargerPullFleet : public PullFleet {
 public:
  LargerPullFleet() {
    for (const char* name : {"member3", "member4", "member5"}) {
      members.push_back(&add(name));
      expect(0, register_command(name) + " --cluster-name " + name);
    }
  }

  /// Which members have the image, such as "11000".
  [[nodiscard]] std::string having(const std::string& image) const {
    std::string all;
    for (const ApiServer* member : members) {
      all += image_on(*member) == image ? "1" : "0";
    }
    return all;
  }

  /// Which members have a record of an unfinished upgrade, in the same form.
  [[nodiscard]] std::string unfinished() const {
    std::string all;
    for (const ApiServer* member : members) {
      const Object seen = control_plane.store.get({kinds::k_cluster, "", member->name}).value();
      all += seen.annotation("musterctl.karmada.io/upgrade").empty() ? "0" : "1";
    }
    return all;
  }

  /// Keeps a new agent on the member from starting, until the member has the old image again.
  static void break_new_agent(ApiServer& member) {
    member.mutate = [](kubeio::Write& write) {
      if (write.ref == k_agent_deployment && write.subresource.empty()) {
        Json body = write.body.json();
        Json& pod = body["spec"]["template"]["spec"];
        const bool is_new = kubeio::text_at(pod["containers"].front(), "image") == k_good_image;
        pod["serviceAccountName"] = is_new ? "missing" : "karmada-agent-sa";
        write.body = Object(std::move(body));
      }
    };
  }

  std::vector<ApiServer*> members{&member1, &member2};
};

TEST_CASE_FIXTURE(PullFleet, "upgrade verifies one member before it changes the next") {
  const FleetSnapshot before = snapshot();
  CHECK(results(expect(0, line("--all", k_good_image))) == "upgraded upgraded");
  const Words all = kubeio::split(writes(), '\n');
  const auto second = all.begin() + first_write("member2: patch Deployment");
  CHECK(std::count(all.begin(), second, "karmada: patch Cluster member1") == 2);
  CHECK(results(expect(0, line("--all", k_good_image))) == "unchanged unchanged");
  CHECK(writes() == "");
  expect(0, line("--all", old_image));
  CHECK(differences(before, snapshot(), {}) == "");
}

TEST_CASE_FIXTURE(PullFleet, "a bad image is rolled back, and reaches no second member") {
  const FleetSnapshot before = snapshot();
  for (const std::string& image : {k_stuck_image, k_crashing_image}) {
    CHECK(results(expect(1, line("--all", image))) == "rolledBack notStarted");
    CHECK_FALSE(mentions(writes(), "member2: "));
    CHECK(differences(before, snapshot(), {}) == "");
  }
}

TEST_CASE_FIXTURE(PullFleet, "a rerun verifies a member that has the image, and can roll it back") {
  expect(k_exit_killed, line("member1", k_stuck_image), once_changed(Fault::kill_before));
  REQUIRE(image_on(member1) == k_stuck_image);
  SUBCASE("with the same image") {
    CHECK(results(expect(1, line("--all", k_stuck_image))) == "rolledBack notStarted");
  }
  SUBCASE("with another bad image") {
    CHECK(results(expect(1, line("member1", k_crashing_image))) == "rolledBack");
  }
  SUBCASE("with the previous image, whose agent has never stopped") {
    CHECK(results(expect(0, line("member1", old_image))) == "upgraded");
  }
  CHECK(image_on(member1) == old_image);
  CHECK(record() == "");
}

TEST_CASE_FIXTURE(PullFleet,
                  "an image that has since worked for hours is the one to roll back to") {
  expect(130, line("member1", k_good_image), once_changed(Fault::interrupt));
  control_plane.patch(
      k_member1_cluster,
      {{"metadata",
        {{"annotations",
          {{"musterctl.karmada.io/upgrade", R"({"previous":"ancient","tried":[")" + k_good_image +
                                                R"("],"started":"2001-01-01T00:00:00Z"})"}}}}}});
  expect(1, line("member1", k_stuck_image));
  CHECK(image_on(member1) == k_good_image);
}

TEST_CASE_FIXTURE(PullFleet,
                  "an image that cannot be pulled is rolled back before --wait is over") {
  add_pod(k_stuck_image,
          "{containerStatuses: [{name: karmada-agent, state: {waiting: "
          "{reason: ImagePullBackOff, message: no such tag}}}]}");
  const Time began = control_plane.loop.now();
  CHECK(mentions(errors_of(expect(1, line("member1", k_stuck_image) + " --wait=10m")),
                 "no such tag"));
  CHECK(control_plane.loop.now() - began < 3min);
  CHECK(image_on(member1) == old_image);
}

TEST_CASE_FIXTURE(PullFleet, "an old Pod that is still terminating may be the Lease's holder") {
  member1.remove(add_pod(old_image));
  CHECK(mentions(errors_of(expect(1, line("member1", k_good_image))), "has not taken over"));
}

TEST_CASE_FIXTURE(PullFleet, "a holder that names a new Pod need not wait for the old Pods") {
  member1.remove(add_pod(old_image));
  Json fresh = member1.store.list({kinds::k_pod}).at(0).json();
  fresh["metadata"]["name"] = "karmada-agent-1-b";
  member1.create(kinds::k_pod, fresh);
  stand_in_for_the_agent("karmada-agent-1-b_", 0s, true);
  expect(0, line("member1", k_good_image));
}

TEST_CASE_FIXTURE(PullFleet, "a stuck rollout that someone else began is no success") {
  set_image(member1, k_stuck_image);
  CHECK(mentions(errors_of(expect(1, line("member1", k_stuck_image))), "no other image is known"));
}

TEST_CASE_FIXTURE(PullFleet,
                  "a member that is lost after the change is reported as not rolled back") {
  const Program& run = expect(1, line("member1", k_stuck_image), [this](const Request& request) {
    return request.text.starts_with("member1: ") && image_on(member1) != old_image ? Fault::outage
                                                                                   : Fault::none;
  });
  CHECK(mentions(errors_of(run), "could not be rolled back"));
  CHECK(results(run) == "failed");
  CHECK(mentions(record(), old_image));
}

TEST_CASE_FIXTURE(PullFleet, "an unreachable member stops every upgrade, unless it is skipped") {
  expect(3, line("--all", k_good_image), failing("member2: ", Fault::outage));
  CHECK(writes() == "");
  CHECK(results(expect(0, line("--all --skip-unreachable", k_good_image),
                       failing("member2: ", Fault::outage))) == "upgraded skipped");
}

TEST_CASE_FIXTURE(PullFleet, "a member that refuses the image stops every upgrade") {
  expect(1, line("--all", k_good_image), failing("member2: patch Deployment", Fault::status_403));
  CHECK(writes() == "");
}

TEST_CASE_FIXTURE(PullFleet, "a paused rollout is refused") {
  member2.patch(k_agent_deployment, {{"spec", {{"paused", true}}}});
  CHECK(mentions(errors_of(expect(3, line("--all", k_good_image))), "paused"));
  CHECK(writes() == "");
}

TEST_CASE_FIXTURE(PullFleet, "a stopped agent gets the image last, and stays stopped") {
  member1.patch(k_agent_deployment, {{"spec", {{"replicas", 0}}}});
  CHECK(results(expect(1, line("--all", k_stuck_image))) == "notStarted rolledBack");
  CHECK(results(expect(0, line("--all", k_good_image))) == "stopped upgraded");
  CHECK(image_on(member1) == k_good_image);
  CHECK(kubeio::integer_at(member1.store.get(k_agent_deployment).value().json(), "spec.replicas",
                           1) == 0);
  CHECK(record() == "");
}

TEST_CASE_FIXTURE(PullFleet, "a member that is not Ready goes last, and a good image repairs it") {
  member1.patch(k_agent_deployment, {{"spec", {{"replicas", 0}}}});
  settle();
  set_image(member1, k_stuck_image);
  member1.patch(k_agent_deployment, {{"spec", {{"replicas", 1}}}});
  run_for(2min);
  REQUIRE_FALSE(cluster().is_ready());
  CHECK(results(expect(0, line("--all", k_good_image) + " --wait=2m")) == "upgraded upgraded");
  CHECK(first_write("member2: patch Deployment") < first_write("member1: patch Deployment"));
}

TEST_CASE_FIXTURE(PullFleet,
                  "an agent without leader election is verified by the Cluster's Lease") {
  Json container = agent_container(member1);
  container["command"].push_back("--leader-elect=false");
  set_container(member1, container);
  expect(0, line("member1", k_good_image));
  CHECK(results(expect(1, line("member1", k_crashing_image))) == "rolledBack");
}

TEST_CASE_FIXTURE(PullFleet, "F2: a Lease counts as renewed when it changes, whatever its times") {
  SUBCASE("a clock that is behind") {
    stand_in_for_the_agent("node_", -1h, true);
    expect(0, line("member1", k_good_image));
  }
  SUBCASE("a clock that is ahead, and an agent that never renews") {
    stand_in_for_the_agent("node_", 1h, false);
    expect(1, line("member1", k_good_image));
  }
}

TEST_CASE_FIXTURE(PullFleet, "upgrade notices that a GitOps tool has put the old image back") {
  member1.patch(k_agent_deployment,
                {{"metadata", {{"labels", {{"kustomize.toolkit.fluxcd.io/name", "agent"}}}}}});
  ApiServer* changed = &member1;
  SUBCASE("while the new agent is being verified") {}
  SUBCASE("while the next member is being upgraded") {
    changed = &member2;
  }
  on_lease_write([this, changed](const Object&) {
    if (image_on(*changed) == k_good_image && image_on(member1) != old_image) {
      set_image(member1, old_image);
    }
  });
  const Program& run = expect(1, line("--all", k_good_image));
  CHECK(mentions(errors_of(run), "probably by Flux"));
  CHECK(mentions(run.report.outcome.notes.at(0).reason, "will put the old image back"));
  CHECK(record() == "");
}

TEST_CASE_FIXTURE(PullFleet, "an image that someone else sets meanwhile is not overwritten") {
  on_lease_write([this](const Object&) {
    if (image_on(member1) == k_stuck_image) {
      set_image(member1, k_good_image);
    }
  });
  CHECK(results(expect(1, line("member1", k_stuck_image))) == "failed");
  CHECK(image_on(member1) == k_good_image);
}

TEST_CASE_FIXTURE(PullFleet, "another control plane's agent of the same name is left alone") {
  Json other = member1.store.get(k_agent_deployment).value().json();
  other["metadata"] = {{"namespace", "default"},
                       {"name", "other"},
                       {"annotations", {{"musterctl.karmada.io/attachments", "other/member1"}}}};
  member1.create(kinds::k_deployment, other);
  expect(0, line("member1", k_good_image));
  CHECK_FALSE(mentions(writes(), "patch Deployment default/other"));
  member1.remove(k_agent_deployment);
  CHECK(mentions(errors_of(expect(3, line("member1", old_image))), "default/other"));
}

TEST_CASE_FIXTURE(PullFleet, "a dry run of upgrade lists its writes and makes none") {
  CHECK(expect(0, line("--all --dry-run", k_good_image)).report.outcome.steps.size() == 6);
  CHECK(writes() == "");
}

TEST_CASE_FIXTURE(LargerPullFleet, "after the first member, --parallel members go at once") {
  Words states;
  on_lease_write([&](const Object&) {
    const std::string state = unfinished();
    if (states.empty() || states.back() != state) {
      states.push_back(state);
    }
  });
  expect(0, line("--all --parallel=3", k_good_image));
  CHECK(having(k_good_image) == "11111");
  CHECK(kubeio::contains(states, "01110"));
  for (const std::string& state : states) {
    const int batches = static_cast<int>(state[0] == '1') +
                        static_cast<int>(state.substr(1, 3) != "000") +
                        static_cast<int>(state[4] == '1');
    CHECK_MESSAGE(batches <= 1, state);
  }
}

TEST_CASE_FIXTURE(LargerPullFleet, "a failure in a batch rolls back only the member that fails") {
  break_new_agent(*members[2]);
  CHECK(results(expect(1, line("--all --parallel=3", k_good_image))) ==
        "upgraded upgraded rolledBack upgraded notStarted");
  CHECK(having(k_good_image) == "11010");
  CHECK(having(old_image) == "00101");
  CHECK(unfinished() == "00000");
}

TEST_CASE_FIXTURE(LargerPullFleet, "a rerun verifies every member of an interrupted batch") {
  const auto in_second_batch = [this](const Request&) {
    return having(k_good_image) == "11110" ? Fault::interrupt : Fault::none;
  };
  const std::string command = line("--all --parallel=3", k_good_image);
  CHECK(results(expect(130, command, in_second_batch)) ==
        "upgraded failed failed failed notStarted");
  CHECK(unfinished() == "01110");
  CHECK(results(expect(0, command)) == "unchanged upgraded upgraded upgraded upgraded");
  CHECK(unfinished() == "00000");
}

TEST_CASE_FIXTURE(LargerPullFleet, "a revert is noticed while the rest of the batch is verified") {
  member2.patch(
      k_agent_deployment,
      {{"metadata",
        {{"annotations", {{"argocd.argoproj.io/tracking-id", "edge:apps/Deployment"}}}}}});
  break_new_agent(*members[2]);
  on_lease_write([this](const Object&) {
    if (unfinished() == "00100" && image_on(member2) == k_good_image) {
      set_image(member2, old_image);
    }
  });
  const Program& run = expect(1, line("--all", k_good_image));
  CHECK(results(run) == "upgraded failed rolledBack upgraded upgraded");
  CHECK(mentions(errors_of(run), "probably by Argo CD's Application edge"));
}

TEST_CASE_FIXTURE(PullFleet, "a member that Ctrl-C has kept from changing is not started") {
  CHECK(results(expect(130, line("--all", k_good_image),
                       failing("karmada: patch Cluster", Fault::interrupt))) ==
        "notStarted notStarted");
  CHECK(image_on(member1) == old_image);
}

TEST_CASE_FIXTURE(PullFleet, "a refused rerun keeps the way back from an unverified image") {
  expect(k_exit_killed, line("member1", k_stuck_image), once_changed(Fault::kill_before));
  // The first patch is the server-side dry run.
  int patches = 0;
  int last_refused = 2;
  const auto refusing = [&](const Request& request) {
    const bool is_patch = request.text.starts_with("member1: patch Deployment");
    return is_patch && ++patches > 1 && patches <= last_refused ? Fault::status_403 : Fault::none;
  };
  SUBCASE("the rollback is admitted") {
    CHECK(results(expect(1, line("member1", k_good_image), refusing)) == "rolledBack");
    CHECK(image_on(member1) == old_image);
  }
  SUBCASE("the rollback is refused too") {
    last_refused = 3;
    CHECK(mentions(errors_of(expect(1, line("member1", k_good_image), refusing)),
                   "may still have " + k_stuck_image));
    CHECK(mentions(record(), old_image));
  }
}

TEST_CASE_FIXTURE(PullFleet, "upgrade -l changes only the members that have the label") {
  control_plane.patch({kinds::k_cluster, "", "member2"},
                      {{"metadata", {{"labels", {{"a", "b"}}}}}});
  CHECK(results(expect(0, line("-l a=b", k_good_image))) == "upgraded");
  CHECK(image_on(member1) == old_image);
  CHECK(image_on(member2) == k_good_image);
  CHECK(mentions(errors_of(expect(1, line("-l a=c", k_good_image))), "no member has the labels"));
}

TEST_CASE_FIXTURE(PullFleet, "each member is reached with its own context of a kubeconfig") {
  for (const char* name : {"member1", "member2"}) {
    control_plane.patch({kinds::k_cluster, "", name},
                        {{"spec", {{"secretRef", nullptr}, {"impersonatorSecretRef", nullptr}}}});
  }
  const auto both = several::members_kubeconfig(*this);
  const std::string flag = " --cluster-kubeconfig " + both->path();
  expect(3, line("--all", k_good_image));
  expect(3, line("member1 --cluster-context member2", k_good_image) + flag);
  CHECK(writes() == "");
  CHECK(results(expect(0, line("--all", k_good_image) + flag)) == "upgraded upgraded");
}

TEST_CASE_FIXTURE(PullFleet, "a context that cannot be loaded concerns only its own member") {
  Json config = kubeio::parse_yaml(kubeconfig_for(member1, member1.administrator())).value();
  config["contexts"].push_back({{"name", "member2"}, {"context", {{"cluster", "deleted"}}}});
  const MemoryFile file(kubeio::to_text(config));
  const std::string command = line("--all", k_good_image) + " --cluster-kubeconfig " + file.path();
  CHECK(results(expect(3, command)) == "notStarted failed");
  CHECK(results(expect(0, command + " --skip-unreachable")) == "upgraded skipped");
}

TEST_CASE_FIXTURE(PullFleet, "a webhook may change the new image") {
  add_mirroring_webhook();
  const Program& run = expect(0, line("member1", k_good_image));
  CHECK(mentions(run.report.outcome.notes.at(0).reason, "changes the image to " + k_mirror));
  CHECK(image_on(member1) == k_mirror + k_good_image);
  CHECK(record() == "");
  CHECK(results(expect(0, line("member1", k_good_image))) == "unchanged");
}

TEST_CASE_FIXTURE(PullFleet, "a rollback is verified although a webhook changes its image") {
  add_mirroring_webhook();
  const Program& run = expect(1, line("member1", k_stuck_image));
  CHECK(results(run) == "rolledBack");
  CHECK(mentions(errors_of(run), "back at " + k_mirror + old_image));
  CHECK(record() == "");
}

TEST_CASE_FIXTURE(RecordedFleet, "an agent from an invitation can be upgraded") {
  create(
      member1,
      run_or_throw("invite member1 -o json --kubeconfig @karmada").report.fields.text("manifests"));
  const std::string command = PullFleet::line("member1", k_good_image);
  // By default, the control plane has no address for an invited member.
  CHECK(mentions(errors_of(expect(3, command)), "cannot be reached"));
  Json wanted = PullFleet::agent_container(member1);
  wanted["image"] = k_good_image;
  expect(0, command + " --cluster-kubeconfig @member1");
  CHECK(PullFleet::agent_container(member1) == wanted);
}

TEST_SUITE_END();

}  // namespace
}  // namespace faults
