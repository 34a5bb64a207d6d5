#include "tests/simulation/script.hpp"

#include <array>
#include <utility>

#include <fmt/core.h>

#include "core/operations/simulate/outage.hpp"
#include "kubeio/base/text.hpp"
#include "tests/simulation/random.hpp"

namespace simulation {
namespace {

constexpr auto k_incident_period = 100s;

Names some_of(const std::vector<Member>& members, int chance, Random& random) {
  Names names;
  for (const Member& member : members) {
    if (random.percent(chance)) {
      names.insert(random.percent(50) ? names.begin() : names.end(), member.name);
    }
  }
  return names;
}

Names random_clusters(const std::vector<Member>& members, Random& random) {
  const Names names = some_of(members, random.one_of({0, 60, 80, 100}), random);
  return names.empty() ? Names{random.one_of(members).name} : names;
}

void add_parts(App& app, const std::vector<Member>& members, Random& random) {
  app.secret = random.percent(35);
  app.volume = random.percent(20);
  app.owns_volume =
      (app.kind == Kind::stateful_set || app.kind == Kind::database) && random.percent(65);
  app.deletes_volumes = random.percent(20);
  if (app.kind == Kind::database) {
    app.definition = random.percent(50);
    app.local_objects_on = some_of(members, 40, random);
  } else if (app.kind == Kind::job) {
    app.config = random.percent(30);
  } else if (app.has_replicas() && random.percent(35)) {
    app.config = random.percent(50);
    app.service = random.percent(80);
    app.ingress = app.service && random.percent(50);
    app.budget = random.percent(15);
    app.no_address_on = some_of(members, 25, random);
  }
}

App random_app(std::string name, const std::vector<Member>& members, Random& random) {
  using enum Kind;
  App app{.name = std::move(name),
          .kind = random.one_of({config_map, load_balancer, flink, job, database, stateful_set,
                                 deployment, deployment, deployment, deployment}),
          .strategy = random.one_of(
              {Strategy::everywhere, Strategy::one_of, Strategy::in_order, Strategy::in_order}),
          .clusters = random_clusters(members, random),
          .replicas = random.between(1, 6),
          .toleration = random.one_of({0s, 10s, 20s}),
          .purges_directly = random.percent(20),
          .preserve = random.percent(12),
          .overwrite = random.percent(15),
          .runs_for = random.between(1s, 60s),
          .slow_on = some_of(members, 25, random),
          .never_healthy_on = some_of(members, 15, random),
          .unmanaged_on = some_of(members, 6, random)};
  if (app.has_replicas() && random.percent(50)) {
    app.strategy = random.one_of({Strategy::weighted, Strategy::dynamic, Strategy::aggregated});
  }
  if (app.has_replicas() && random.percent(20)) {
    app.zero_replicas_on = some_of(members, 35, random);
    app.overridden_on = some_of(members, 35, random);
  }
  if (app.kind != config_map && app.kind != load_balancer) {
    add_parts(app, members, random);
    if (random.percent(15)) {
      app.application_purge = random.one_of({"Gracefully", "Gracefully", "Directly", "Never"});
    }
  }
  return app;
}

void add_fault(Script& script, Random& random) {
  using enum Action;
  const Member member = random.one_of(script.members);
  Incident fault{
      .at = random.between(0s, k_incident_period),
      .action = random.one_of({partition, partition, partition, server_down, unhealthy,
                               member.pull ? agent_down : partition, partial_discovery,
                               short_discovery, empty_discovery, taint, taint, core_cut_off,
                               core_crash, random.one_of({slow_watch, lost_writes})}),
      .server = member.name,
      .lasts = random.between(1s, random.one_of({20s, 80s, 120s})),
      .number = random.between(1, 12),
      .kind = random.one_of({"Cluster", "ResourceBinding", "Work"})};
  const bool is_of_servers = fault.action == server_down ||
                             (fault.action >= partial_discovery && fault.action <= empty_discovery);
  if (fault.action >= core_cut_off || (is_of_servers && random.percent(20))) {
    fault.server = k_control_plane;
  }
  script.incidents.push_back(fault);
  if (fault.action != partition) {
    return;
  }
  if (random.percent(20)) {  // The partition recurs three times.
    fault.lasts = script.incidents.back().lasts = random.between(1s, 40s);
    for (int i = 0; i < 3; ++i) {
      fault.at += fault.lasts + random.between(1s, 25s);
      script.incidents.push_back(fault);
    }
  } else if (random.percent(20)) {  // Most other members are partitioned at the same time.
    for (const std::string& name : some_of(script.members, 75, random)) {
      fault.server = name;
      script.incidents.push_back(fault);
    }
  }
}

void add_command(Script& script, Action action, Random& random) {
  script.incidents.push_back({.at = random.between(5s, k_incident_period),
                              .action = action,
                              .server = random.one_of(script.members).name,
                              .lasts = random.between(1s, 60s),
                              .number = random.between(0, 20),
                              .deletes_volumes = random.percent(25),
                              .allows_downtime = random.percent(50),
                              .keeps_workloads = action == Action::detach && random.percent(25)});
}

/// Adds a burst of changes to one application, so that a change can arrive while the core is still
/// handling the previous one.
void add_changes(Script& script, Random& random) {
  using enum Action;
  const App app = random.one_of(script.apps);
  const Action of_its_kind = app.kind == Kind::database ? drop_customization
                             : app.has_replicas()       ? override
                                                        : edit;
  Incident change{.at = random.between(0s, k_incident_period), .app = app.name};
  for (int i = random.one_of({1, 1, 2, 4}); i > 0; --i) {
    change.at += random.between(0s, random.one_of<std::chrono::milliseconds>({100ms, 3s, 10s}));
    change.action =
        change.action == delete_template && random.percent(70)
            ? create
            : random.one_of({make_copy_unhealthy, make_copy_unhealthy, edit_copy, delete_copy, edit,
                             app.has_replicas() ? scale : of_its_kind,
                             app.has_replicas() ? scale : of_its_kind, retarget, retarget, retarget,
                             of_its_kind, add_unsupported_field, delete_template, delete_template,
                             delete_binding});
    change.server = random.one_of(script.members).name;
    change.lasts = random.between(1s, 40s);
    change.number = random.between(1, 8);
    change.clusters = random_clusters(script.members, random);
    script.incidents.push_back(change);
  }
}

}  // namespace

core::Settings fast_settings(bool failover) {
  return {.failure_threshold = 10s,
          .success_threshold = 10s,
          .monitor_period = 10s,
          .monitor_grace_period = 25s,
          .failover = failover,
          .no_execute_taint_eviction = true,
          .graceful_eviction_timeout = 30s,
          .failover_eviction_timeout = 5s};
}

Script random_script(std::uint64_t seed) {
  Random random(seed);
  Script script{.seed = ~seed,
                .settings = fast_settings(random.percent(75)),
                .cores = random.percent(10) ? 2 : 1};
  for (int i = random.one_of({2, 2, 3, 3, 3, 4, 5}); i > 0; --i) {
    script.members.insert(script.members.begin(), {fmt::format("m{}", i), random.percent(40)});
  }
  for (int i = random.one_of({1, 1, 2, 2, 3}); i > 0; --i) {
    script.apps.push_back(random_app(fmt::format("app{}", i), script.members, random));
    script.incidents.push_back({.at = random.between(0s, random.one_of({2s, 2s, 60s})),
                                .action = Action::create,
                                .app = script.apps.back().name});
  }
  for (int i = random.between(1, 6); i > 0; --i) {
    add_fault(script, random);
  }
  for (int i = random.between(0, 4); i > 0; --i) {
    add_changes(script, random);
  }
  if (random.percent(25)) {
    add_command(script, Action::drain, random);
  }
  if (random.percent(10)) {
    add_command(script, Action::detach, random);
  }
  // Each kind of noise is off in many runs, because one kind can hide a bug that another would
  // show.
  script.noise = {.late_event = random.one_of({0, 5, 40}),
                  .lost_event = random.one_of({0, 0, 5}),
                  .conflict = random.one_of({0, 0, 10}),
                  .lost_request = random.one_of({0, 0, 5}),
                  .lost_reply = random.one_of({0, 0, 10, 25}),
                  .crash = random.one_of({0, 0, 0, 3})};
  return script;
}

Script beside_karmada(Script script) {
  script.settings = core::stock_settings(fast_settings(true));
  // This stands in for a ClusterTaintPolicy that gives an unready member a NoExecute taint.
  script.settings.failover_eviction_timeout = fast_settings(true).failover_eviction_timeout;
  script.is_karmada = true;
  script.guards = std::exchange(script.cores, 1);
  std::erase_if(script.incidents, [](const Incident& incident) {
    return incident.action == Action::drain || incident.action == Action::detach ||
           incident.action == Action::add_unsupported_field;
  });
  return script;
}

Script random_guard_script(std::uint64_t seed) {
  Script script = beside_karmada(random_script(seed));
  // Only a run without noise can show that `guard` is in time.
  if (seed % 2 == 0) {
    script.noise = {};
  }
  return script;
}

std::string describe(const Incident& incident) {
  constexpr std::array k_names{"partition",
                               "server down",
                               "unhealthy",
                               "agent down",
                               "partial discovery",
                               "short discovery",
                               "empty discovery",
                               "taint",
                               "core cut off",
                               "core crash",
                               "slow watch",
                               "lost writes",
                               "drain",
                               "detach",
                               "sicken",
                               "tamper",
                               "delete copy",
                               "create",
                               "edit",
                               "scale",
                               "retarget",
                               "override",
                               "drop customization",
                               "outgrow",
                               "delete template",
                               "delete binding"};
  static_assert(k_names.size() == static_cast<std::size_t>(Action::delete_binding) + 1);
  const bool is_of_kind =
      incident.action == Action::slow_watch || incident.action == Action::lost_writes;
  return fmt::format("{}: {}{}{}{}", k_names.at(static_cast<std::size_t>(incident.action)),
                     is_of_kind                                      ? incident.kind
                     : incident.action < Action::make_copy_unhealthy ? incident.server
                     : incident.action < Action::create ? incident.app + " on " + incident.server
                                                        : incident.app,
                     incident.deletes_volumes ? " --delete-volumes" : "",
                     incident.allows_downtime ? " --allow-downtime" : "",
                     incident.keeps_workloads ? " --keep-workloads" : "");
}

}  // namespace simulation
