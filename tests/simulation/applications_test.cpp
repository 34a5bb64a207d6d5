// Tests failover, drain and detach for applications of several objects. The auditor also checks
// every write.

#include <doctest/doctest.h>

#include "kubeio/base/text.hpp"
#include "tests/simulation/scenario.hpp"

namespace {

using namespace simulation;

App web_shop() {
  return ordered(
      {.secret = true, .config = true, .service = true, .ingress = true, .budget = true});
}

App sql_database() {
  return ordered({.kind = Kind::database,
                  .secret = true,
                  .definition = true,
                  .owns_volume = true,
                  .local_objects_on = {"m1"}});
}

/// A NoExecute taint or a drain, one in each subcase. It starts on m1 at 30 s, and lasts a minute.
Incident failover_or_drain() {
  Incident incident{30s, Action::taint, "m1", 1min};
  SUBCASE("failover") {}
  SUBCASE("drain") {
    incident.action = Action::drain;
  }
  return incident;
}

/// Returns the UIDs of the objects that were on m1 before the incident, and are still there at the
/// end.
Names remaining_uids(const App& app, const Incident& incident, bool pull) {
  Simulation run(scenario({app}, {incident}, pull));
  run.run_for(25s);
  Names uids = uids_on(run.world, "m1");
  REQUIRE(uids.size() == parts_of(app).size() + (app.owns_volume ? 1 : 0));
  finish_and_check(run);
  const Names after = uids_on(run.world, "m1");
  std::erase_if(uids, [&](const std::string& uid) { return !kubeio::contains(after, uid); });
  return uids;
}

TEST_CASE("an application moves as a whole") {
  in_both_modes(
      [](bool pull) { CHECK(remaining_uids(web_shop(), failover_or_drain(), pull).empty()); });
}

TEST_CASE("an application stays as a whole where its workload is not replaced") {
  in_both_modes([](bool pull) {
    App app = web_shop();
    (pull ? app.never_healthy_on : app.zero_replicas_on) = {"m2"};
    CHECK(remaining_uids(app, failover_or_drain(), pull).size() == parts_of(app).size());
  });
}

TEST_CASE("an application stays as a whole where its new Ingress gets no address") {
  App app = web_shop();
  app.no_address_on = {"m2"};
  CHECK(remaining_uids(app, failover_or_drain(), false).size() == parts_of(app).size());
}

TEST_CASE("a drain that is cancelled after the Ingress has left moves the rest too") {
  Simulation run(scenario(
      {web_shop()},
      {{.at = 25s, .action = Action::lost_writes, .server = "m1", .lasts = 30s, .kind = "Ingress"},
       {.at = 30s, .action = Action::drain, .server = "m1", .lasts = 20s, .number = 20}}));
  finish_and_check(run);
  CHECK(uids_on(run.world, "m1").empty());
  CHECK(uids_on(run.world, "m2").size() == parts_of(web_shop()).size());
}

TEST_CASE("a dependency stays for a workload that uses it without propagateDeps") {
  const App app = ordered({.secret = true});
  const App other{.name = "other", .clusters = {"m1"}};
  Simulation run(scenario({app, other}, {{30s, Action::taint, "m1", 1min}}));
  const Part secret = parts_of(app).front();
  run.run_for(15s);
  Json patch;
  patch["spec"]["template"]["spec"] =
      template_of(app, parts_of(app).back()).json()["spec"]["template"]["spec"];
  run.world.write(k_control_plane, {core::Verb::patch, workload_ref(other), "", Object(patch)});
  run.run_for(1min);
  CHECK_FALSE(run.world.server("m1").get(workload_ref(app)));
  CHECK(run.world.server("m1").get(secret.ref));
  run.world.write(k_control_plane, {core::Verb::remove, workload_ref(other)});
  finish_and_check(run);
}

TEST_CASE("a database keeps its claim, its Secret and its CRD") {
  in_both_modes([](bool pull) {
    CHECK(remaining_uids(sql_database(), failover_or_drain(), pull).size() == 4);
  });
}

TEST_CASE("a database moves with the opt-in") {
  App app = sql_database();
  app.deletes_volumes = true;
  CHECK(remaining_uids(app, failover_or_drain(), false).empty());
}

TEST_CASE("a database keeps its dependencies while its customization is missing") {
  App app = sql_database();
  app.volume = true;
  const Incident drop{.at = 30s, .action = Action::drop_customization, .lasts = 1min, .app = "app"};
  CHECK(remaining_uids(app, drop, false).size() == 5);
}

TEST_CASE("a finished Job runs nowhere else") {
  in_both_modes([](bool pull) {
    Incident incident = failover_or_drain();
    SUBCASE("detach") {
      incident.action = Action::detach;
    }
    Simulation run(scenario({ordered({.kind = Kind::job, .runs_for = 1s})}, {incident}, pull));
    finish_and_check(run);
    CHECK(uids_on(run.world, "m2").empty());
  });
}

TEST_CASE("a detach deletes a volume only with --delete-volumes") {
  in_both_modes([](bool pull) {
    Incident detach{30s, Action::detach, "m1"};
    std::size_t left = 4;
    SUBCASE("it is refused") {}
    SUBCASE("--keep-workloads") {
      detach.keeps_workloads = true;
    }
    SUBCASE("--delete-volumes leaves only the CRD, for the member's own object") {
      detach.deletes_volumes = true;
      left = 1;
    }
    CHECK(remaining_uids(sql_database(), detach, pull).size() == left);
  });
}

}  // namespace
