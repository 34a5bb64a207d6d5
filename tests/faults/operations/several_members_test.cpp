#include "tests/faults/several_members.hpp"

#include <doctest/doctest.h>

#include "core/api/binding.hpp"
#include "core/helper/hints.hpp"
#include "tests/faults/operations/fixture.hpp"
#include "tests/faults/scenario_setup.hpp"

// Tests the commands that are given several members, against a fleet in memory.
namespace faults::several {
namespace {

TEST_SUITE_BEGIN("several members");

const std::string k_drain_two = "drain member1 member2 --wait=30s --kubeconfig @karmada";
const std::string k_one_by_one =
    "clusterAffinities: [{affinityName: a, clusterNames: [member1]},"
    " {affinityName: b, clusterNames: [member2]}, {affinityName: c, clusterNames: [member3]}]";
const std::string k_on_first_two = "clusterAffinity: {clusterNames: [member1, member2]}";
const std::string k_tolerant = "clusterTolerations: [{operator: Exists}]";

std::string drain_of(const std::string& name) {
  return "drain " + name + " --wait=30s --kubeconfig @karmada";
}

/// "member1:drained member2:failed".
std::string member_results(const Program& program) {
  Words results;
  for (const Json* member : kubeio::items_at(program.report.fields.json(), "members")) {
    results.push_back(kubeio::text_at(*member, "name") + ":" + kubeio::text_at(*member, "result"));
  }
  return kubeio::join(results, " ");
}

std::string notes_of(const Program& program) {
  std::string text;
  for (const core::Note& note : program.report.outcome.notes) {
    text += note.cluster + " " + note.object + ": " + note.reason + "\n";
  }
  return text;
}

std::string lines_of(const Program& program) {
  return kubeio::join(program.report.lines, "\n");
}

struct ThreeMembers : RecordedFleet {
  ApiServer& member3 = join_three_members(*this);

  /// The replicas of web on each member, as in "2 2 -". A "!" marks a copy without its ConfigMap.
  [[nodiscard]] std::string replicas() const {
    Words counts;
    for (const ApiServer* member : {&member1, &member2, &member3}) {
      const auto web = member->store.get(setup::k_web);
      const bool has_config = member->store.get({kinds::k_config_map, "shop", "web"}).has_value();
      counts.push_back(web ? std::to_string(kubeio::integer_at(web->json(), "spec.replicas")) +
                                 (has_config ? "" : "!")
                           : (has_config ? "config" : "-"));
    }
    return kubeio::join(counts, " ");
  }

  [[nodiscard]] std::size_t eviction_count() const {
    std::size_t count = 0;
    for (const Object& binding : control_plane.store.list({kinds::k_binding})) {
      count += core::read_binding(binding).evictions.size();
    }
    return count;
  }

  /// Whether the last command has created or changed the Deployment on member1 or member2.
  [[nodiscard]] bool has_written_to_drained() const {
    const Words all = kubeio::split(writes(), '\n');
    return std::any_of(all.begin(), all.end(), [](const std::string& write) {
      return write.starts_with("member") && write.ends_with("Deployment shop/web") &&
             !mentions(write, "delete");
    });
  }

  void suspend_dispatching_to_member2() {
    const Json clusters = {{"clusterNames", Json::array({"member2"})}};
    control_plane.patch({kinds::k_policy, "shop", "web"},
                        {{"spec", {{"suspension", {{"dispatchingOnClusters", clusters}}}}}});
  }
};

TEST_CASE_FIXTURE(ThreeMembers, "workloads move past the members that are drained together") {
  SUBCASE("along ordered affinities") {
    propagate_web(*this, k_one_by_one);
  }
  SUBCASE("duplicated on both") {
    propagate_web(*this, k_two_then_third);
  }
  SUBCASE("duplicated on all") {
    propagate_web(*this, "");
  }
  SUBCASE("divided between both") {
    propagate_web(*this, k_two_then_third + ", " + k_divided);
  }
  SUBCASE("divided among all") {
    propagate_web(*this, k_divided);
  }
  const std::string plan = lines_of(expect(0, k_drain_two + " --dry-run"));
  CHECK(mentions(plan, "member1: Deployment shop/web would move to member3"));
  CHECK(!mentions(plan, "to member2"));
  CHECK(writes() == "");
  CHECK(member_results(expect(0, k_drain_two)) == "member1:drained member2:drained");
  CHECK(!has_written_to_drained());
  CHECK(replicas() == "- - 4");
  CHECK(eviction_count() == 0);
  CHECK(expect(0, k_drain_two).report.outcome.steps.empty());
}

TEST_CASE_FIXTURE(ThreeMembers, "a workload that could go only to another drained member stays") {
  std::string cause = "nowhere to go";
  SUBCASE("duplicated") {
    propagate_web(*this, k_on_first_two);
  }
  SUBCASE("divided") {
    propagate_web(*this, k_on_first_two + ", " + k_divided);
  }
  SUBCASE("tolerating the cordon, with no other cluster") {
    propagate_web(*this, k_on_first_two + ", " + k_tolerant);
  }
  SUBCASE("tolerating the cordon, with an affinity in between") {
    propagate_web(*this, k_one_by_one + ", " + k_tolerant);
    cause = "would put it on member2";
  }
  const std::string before = replicas();
  for (const char* flags : {" --dry-run", ""}) {
    const std::string errors = errors_of(expect(1, k_drain_two + flags));
    CHECK(mentions(errors, "member1 Deployment shop/web"));
    CHECK(mentions(errors, cause));
  }
  CHECK(replicas() == before);
  CHECK(eviction_count() == 0);
}

TEST_CASE_FIXTURE(ThreeMembers, "a healthy copy on another drained member replaces nothing") {
  SUBCASE("duplicated on all") {
    propagate_web(*this, "");
  }
  SUBCASE("duplicated on both") {
    propagate_web(*this, k_two_then_third);
  }
  SUBCASE("divided") {
    propagate_web(*this, k_two_then_third + ", " + k_divided);
  }
  SUBCASE("divided among all") {
    propagate_web(*this, k_divided);
  }
  keep_unready_on(*this, "member3");
  const std::string before = replicas();
  const Program& drain = expect(4, k_drain_two);
  CHECK(mentions(errors_of(drain), "member2 Deployment shop/web: its copy on member3"));
  CHECK(replicas().substr(0, 3) == before.substr(0, 3));
  CHECK(member_results(expect(0, k_drain_two + " --cancel")) ==
        "member1:cancelled member2:cancelled");
  CHECK(!has_written_to_drained());
  CHECK(replicas() == before);
  CHECK(eviction_count() == 0);
}

TEST_CASE_FIXTURE(ThreeMembers, "a cancel restores a workload that needs both members at once") {
  join_member(*this, add("member4").name);
  propagate_web(*this,
                "clusterAffinities: [{affinityName: a, clusterNames: [member1, member2]},"
                " {affinityName: b, clusterNames: [member3, member4]}],"
                " spreadConstraints: [{spreadByField: cluster, minGroups: 2, maxGroups: 2}]");
  keep_unready_on(*this, "member3");
  expect(4, k_drain_two);
  CHECK(replicas() == "4 4 4");
  SUBCASE("at the first attempt") {}
  SUBCASE("after a cancel for one, which names the other") {
    const Program& alone = expect(1, drain_of("member1") + " --cancel");
    for (const kubeio::Error& error : alone.report.outcome.errors) {
      CHECK(error.next == "cancel the drain of the members that it left at the same time too: " +
                              core::hints::musterctl({"drain", "member1", "member2", "--cancel"}));
    }
    CHECK(replicas() == "4 4 4");
  }
  const std::string lines = lines_of(expect(0, k_drain_two + " --cancel"));
  CHECK(mentions(lines, "member1: Deployment shop/web taken back"));
  CHECK(mentions(lines, "member2: Deployment shop/web taken back"));
  CHECK(replicas() == "4 4 -");
}

TEST_CASE_FIXTURE(ThreeMembers, "an unfinished move to a member that is now drained too") {
  propagate_web(*this, k_one_by_one);
  keep_unready_on(*this, "member2");
  expect(4, "drain member1 --wait=10s --kubeconfig @karmada");
  control_plane.remove({kinds::k_override, "shop", "member2"});
  settle();
  REQUIRE(replicas() == "4 4 -");
  SUBCASE("goes on to the third") {
    expect(0, k_drain_two);
    CHECK(replicas() == "- - 4");
  }
  SUBCASE("is cancelled back to the first") {
    keep_unready_on(*this, "member3");
    expect(4, k_drain_two);
    CHECK(replicas() == "4 4 4");
    expect(0, k_drain_two + " --cancel");
    CHECK(replicas() == "4 - -");
    CHECK(!mentions(writes(), "member1: delete"));
  }
  SUBCASE("keeps the first copy if the second cannot leave") {
    suspend_dispatching_to_member2();
    CHECK(mentions(errors_of(expect(1, k_drain_two)), "its replacement is on member2"));
    CHECK(replicas() == "4 4 -");
  }
}

TEST_CASE_FIXTURE(ThreeMembers, "a copy that has to stay on one drained member") {
  SUBCASE("does not keep a duplicate on the other") {
    propagate_web(*this, "");
    suspend_dispatching_to_member2();
    CHECK(member_results(expect(1, k_drain_two)) == "member1:drained member2:failed");
    CHECK(replicas() == "- 4 4");
  }
  SUBCASE("takes no replicas from the other") {
    propagate_web(*this, k_two_then_third + ", " + k_divided);
    suspend_dispatching_to_member2();
    CHECK(mentions(errors_of(expect(1, k_drain_two)), "only together with its copy on member2"));
    CHECK(replicas() == "2 2 -");
  }
}

TEST_CASE_FIXTURE(ThreeMembers,
                  "with purgeMode Directly both old copies go before the new starts") {
  propagate_web(*this, k_two_then_third);
  const Json failover = {{"cluster", {{"purgeMode", "Directly"}}}};
  control_plane.patch({kinds::k_policy, "shop", "web"}, {{"spec", {{"failover", failover}}}});
  expect(1, k_drain_two);
  CHECK(replicas() == "4 4 -");
  bool has_overlapped = false;
  member3.on_write = [&, next = member3.on_write](const User& user, const kubeio::Write& write,
                                                  const ApiServer::Written& result) {
    next(user, write, result);
    has_overlapped =
        has_overlapped || (write.ref.type == kinds::k_deployment &&
                           (member1.store.get(setup::k_web) || member2.store.get(setup::k_web)));
  };
  expect(0, k_drain_two + " --allow-downtime");
  CHECK(!has_overlapped);
  CHECK(replicas() == "- - 4");
}

TEST_CASE_FIXTURE(ThreeMembers, "nothing moves unless every attached member is cordoned") {
  propagate_web(*this, k_one_by_one);
  const auto refuse_cordon = failing("karmada: patch Cluster member2", Fault::status_403);
  CHECK(mentions(errors_of(expect(1, k_drain_two, refuse_cordon)), "no workload was moved"));
  CHECK(replicas() == "4 - -");
}

TEST_CASE_FIXTURE(ThreeMembers, "a misspelt name stops a drain, but not a cancel") {
  propagate_web(*this, k_one_by_one);
  const std::string drain = "drain member1 membre2 --kubeconfig @karmada";
  CHECK(mentions(errors_of(expect(1, drain)), "the checks have failed for membre2"));
  CHECK(writes() == "");
  CHECK(member_results(expect(1, drain + " --cancel")) == "member1:cancelled membre2:failed");
}

TEST_CASE_FIXTURE(ThreeMembers, "an unfinished drain of two is continued with one name at a time") {
  std::string both = "4 4 4";
  SUBCASE("duplicated") {
    propagate_web(*this, k_two_then_third);
  }
  SUBCASE("divided") {
    propagate_web(*this, k_two_then_third + ", " + k_divided);
    both = "2 2 4";
  }
  keep_unready_on(*this, "member3");
  expect(4, k_drain_two);
  for (const char* name : {"member1", "member2"}) {
    expect(4, drain_of(name));
    CHECK(replicas() == both);
  }
  control_plane.remove({kinds::k_override, "shop", "member3"});
  expect(0, drain_of("member1"));
  CHECK(replicas() == "-" + both.substr(1));
  expect(0, drain_of("member2"));
  CHECK(replicas() == "- - 4");
  CHECK(eviction_count() == 0);
}

TEST_CASE_FIXTURE(ThreeMembers, "an unfinished drain of two is cancelled for one") {
  std::string cancelled = "4 4 -";
  std::string finished = "4 - -";
  SUBCASE("duplicated") {
    propagate_web(*this, k_two_then_third);
  }
  SUBCASE("divided") {
    propagate_web(*this, k_two_then_third + ", " + k_divided);
    cancelled = "2 2 2";
    finished = "2 - 2";
  }
  keep_unready_on(*this, "member3");
  expect(4, k_drain_two);
  expect(0, drain_of("member1") + " --cancel");
  CHECK(replicas() == cancelled);
  control_plane.remove({kinds::k_override, "shop", "member3"});
  expect(0, drain_of("member2"));
  CHECK(replicas() == finished);
  CHECK(eviction_count() == 0);
}

TEST_CASE_FIXTURE(ThreeMembers, "an unfinished drain of two is cancelled for each in turn") {
  SUBCASE("duplicated") {
    propagate_web(*this, k_two_then_third);
  }
  SUBCASE("divided") {
    propagate_web(*this, k_two_then_third + ", " + k_divided);
  }
  const std::string before = replicas();
  keep_unready_on(*this, "member3");
  expect(4, k_drain_two);
  for (const char* name : {"member1", "member2"}) {
    expect(0, drain_of(name) + " --cancel");
  }
  CHECK(replicas() == before);
  CHECK(eviction_count() == 0);
}

TEST_CASE_FIXTURE(ThreeMembers,
                  "a cancel does not report a replacement that it goes on to delete") {
  propagate_web(*this, k_two_then_third + ", " + k_divided);
  create(control_plane, R"(
kind: Service
metadata: {namespace: shop, name: web}
spec: {selector: {app: web}, ports: [{port: 80}]})");
  const Json selectors = {{{"apiVersion", "apps/v1"}, {"kind", "Deployment"}, {"name", "web"}},
                          {{"apiVersion", "v1"}, {"kind", "Service"}, {"name", "web"}}};
  control_plane.patch({kinds::k_policy, "shop", "web"},
                      {{"spec", {{"resourceSelectors", selectors}}}});
  keep_unready_on(*this, "member3");
  expect(4, k_drain_two);
  const std::string kept = "member3 Service shop/web: it is placed on member1 again";
  CHECK(mentions(notes_of(expect(0, drain_of("member1") + " --cancel")), kept));
  CHECK(!mentions(notes_of(expect(0, k_drain_two + " --cancel")), kept));
  CHECK(replicas() == "2 2 -");
  CHECK(eviction_count() == 0);
}

TEST_CASE_FIXTURE(ThreeMembers, "separate drains never delete the last healthy copy") {
  SUBCASE("duplicated") {
    propagate_web(*this, k_two_then_third);
  }
  SUBCASE("divided") {
    propagate_web(*this, k_two_then_third + ", " + k_divided);
  }
  keep_unready_on(*this, "member3");
  expect(0, "cordon member1 member2 --kubeconfig @karmada");
  expect(0, drain_of("member1"));
  expect(4, drain_of("member2"));
  CHECK(replicas() == "- 4 4");
}

TEST_CASE_FIXTURE(RecordedFleet, "rotate --expiring takes what is due, and names what is unread") {
  register_member(*this, "member1", " --cert-expiration-seconds=172800");
  join_member(*this, "member2");
  const std::string rotate = "rotate --kubeconfig @karmada --expiring ";
  CHECK(lines_of(expect(0, rotate + "1d12h")) == "no credential expires within 1d12h");
  CHECK(member_results(expect(0, rotate + "3d member2")) == "member2:skipped");
  CHECK(mentions(lines_of(expect(0, rotate + "3d --dry-run")), "member1 cluster is due"));
  CHECK(writes() == "");
  CHECK(member_results(expect(0, rotate + "2.5d")) == "member1:rotated member2:skipped");
  CHECK(member_results(expect(0, rotate + "72h")) == "member1:skipped member2:skipped");
  CHECK(mentions(errors_of(expect(1, rotate + "36500d member2")), "not renewed the member's CA"));
  control_plane.remove({kinds::k_secret, "karmada-cluster", "member2-impersonator"});
  const Program& unread = expect(1, rotate + "3d");
  CHECK(member_results(unread) == "member1:skipped member2:failed");
  CHECK(mentions(errors_of(unread), "cannot tell when its credentials expire"));
}

TEST_CASE_FIXTURE(RecordedFleet, "several agents are rotated, and then unregister themselves") {
  const FleetSnapshot before = snapshot();
  register_member(*this, "member1");
  register_member(*this, "member2");
  const auto file = members_kubeconfig(*this);
  const std::string members = " member1 member2 --cluster-kubeconfig " + file->path();
  CHECK(member_results(expect(0, "rotate --kubeconfig @karmada" + members)) ==
        "member1:rotated member2:rotated");
  expect(0, "unregister --dry-run" + members);
  CHECK(writes() == "");
  CHECK(member_results(expect(1, "unregister nobody" + members)) ==
        "member1:detached member2:detached nobody:failed");
  CHECK(differences(before, snapshot(), {"karmada: "}) == "");
  CHECK(control_plane.store.list({kinds::k_cluster}).empty());
}

TEST_CASE_FIXTURE(RecordedFleet,
                  "a copy is the only one if every other member is really detached") {
  register_member(*this, "member1");
  std::string other_mode;
  SUBCASE("both are") {
    register_member(*this, "member2");
  }
  SUBCASE("one is refused") {
    join_member(*this, "member2");
    other_mode = "member2";
  }
  propagate_web(*this, k_on_first_two);
  const Program& preview = expect(other_mode.empty() ? 0 : 1,
                                  "unregister member1 member2 --karmada-config @karmada --dry-run");
  CHECK(mentions(notes_of(preview), "member1 Deployment shop/web: it was propagated"));
  CHECK(mentions(notes_of(preview), "stays attached runs") == other_mode.empty());
}

TEST_SUITE_END();

}  // namespace
}  // namespace faults::several
