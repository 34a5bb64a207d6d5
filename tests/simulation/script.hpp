#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/api/settings.hpp"

// A script describes one run of the simulation as data: a fleet, its applications, and the
// incidents that happen to them.
namespace simulation {

using core::Duration;
using Names = std::vector<std::string>;
using namespace std::chrono_literals;

struct Member {
  std::string name;
  bool pull = false;
};

enum class Kind {
  config_map,
  load_balancer,
  deployment,
  stateful_set,
  flink,
  job,
  database,  ///< A custom resource with an operator, a CRD and a customization of its own.
};

/// How a policy schedules to its clusters. The first three are Duplicated, and the others Divided.
enum class Strategy { everywhere, one_of, in_order, weighted, dynamic, aggregated };

/// A workload and the templates that go with it, under a policy of their own.
struct App {
  std::string name;
  Kind kind = Kind::deployment;
  Strategy strategy = Strategy::everywhere;
  Names clusters;
  int replicas = 1;
  Duration toleration = 10s;  ///< How long the `not-ready` and `unreachable` taints are tolerated.
  bool purges_directly = false;   ///< Whether cluster failover has the purge mode `Directly`.
  std::string application_purge;  ///< The purge mode of application failover. Empty turns that off.

  // The workload's dependencies, which `propagateDeps` propagates.
  bool secret = false;
  bool volume = false;
  // The other templates, which a policy selects as it does the workload.
  bool config = false;
  bool service = false;
  bool ingress = false;  ///< An Ingress that routes to the Service.
  bool budget = false;
  bool definition = false;  ///< A database's CRD, which a ClusterPropagationPolicy places.

  bool owns_volume = false;  ///< A StatefulSet or a database owns a PVC on each member.
  /// The templates have the annotation that allows deleting volumes.
  bool deletes_volumes = false;
  bool preserve = false;    ///< The policy sets `preserveResourcesOnDeletion`.
  bool overwrite = false;   ///< The policy's `conflictResolution` is `Overwrite`.
  Duration runs_for = 10s;  ///< A Job finishes after this long.

  Names slow_on;           ///< Members where the workload takes up to 70 s to become healthy.
  Names never_healthy_on;  ///< Members where the workload never becomes healthy.
  Names unmanaged_on;      ///< Members where an unmanaged object already has the workload's name.
  Names zero_replicas_on;  ///< Members where an override sets the workload's replicas to zero.
  Names overridden_on;     ///< Members where an override changes another field.
  Names no_address_on;     ///< Members where the Ingress gets no address.
  Names local_objects_on;  ///< Members that have their own custom resource of the database's kind.

  [[nodiscard]] bool is_divided() const { return strategy >= Strategy::weighted; }
  [[nodiscard]] bool has_replicas() const {
    return kind == Kind::deployment || kind == Kind::stateful_set;
  }
};

enum class Action {
  // Faults of a member. Each ends after `Incident::lasts`.
  partition,  ///< The member and the control plane cannot reach each other.
  server_down,
  unhealthy,  ///< `/readyz` fails, but all other requests are served.
  agent_down,
  partial_discovery,  ///< Discovery omits every API group but `v1`, and reports those as failed.
  short_discovery,    ///< Discovery omits the same groups, and reports no failure.
  empty_discovery,
  taint,  ///< A user's NoExecute taint.
  // Faults of the control plane. Each ends after `Incident::lasts`.
  core_cut_off,
  core_crash,   ///< The core crashes after `number` more writes.
  slow_watch,   ///< Every watch event for one `kind` has the longest delay.
  lost_writes,  ///< No write of one `kind` arrives.
  // Commands for a member, which run one at a time.
  drain,   ///< `lasts` is the drain's `--wait`. The drain is cancelled `number` s after it ends.
  detach,  ///< The detach is run again until it succeeds or is refused.
  // Faults of an application on a member.
  make_copy_unhealthy,  ///< The workload's copy is unhealthy for a while.
  edit_copy,            ///< Someone edits the workload's copy.
  delete_copy,
  // Changes that an application's user makes on the control plane.
  create,
  edit,
  scale,
  retarget,               ///< The policy's clusters become `clusters`.
  override,               ///< `App::zero_replicas_on` becomes `clusters`.
  drop_customization,     ///< The interpreter customization is missing for a while.
  add_unsupported_field,  ///< For a while, the binding has a field that the core does not support.
  delete_template,
  delete_binding,
};

struct Incident {
  Duration at{};
  Action action = Action::partition;
  std::string server;  ///< A member, or the control plane.
  Duration lasts{};
  std::string app;
  int number = 0;
  Names clusters;
  std::string kind;
  // The flags of a command.
  bool deletes_volumes = false;
  bool allows_downtime = false;
  bool keeps_workloads = false;
};

/// The chance, in percent, of each random fault for any one request or watch event.
struct Noise {
  int late_event = 0;
  int lost_event = 0;  ///< The watch delivers nothing more until it has listed again.
  int conflict = 0;
  int lost_request = 0;
  int lost_reply = 0;
  int crash = 0;  ///< The writer crashes after its write is stored, and before the reply.
};

struct Script {
  std::uint64_t seed = 0;  ///< The seed of the noise and the delays.
  core::Settings settings;
  int cores = 1;  ///< The number of replicas of the core: 1 or 2.
  /// The core and the agents follow Karmada's rules, and stand in for Karmada's own controllers.
  bool is_karmada = false;
  /// The number of replicas of `guard`: 0, 1 or 2. The core's faults hit the first.
  int guards = 0;
  std::vector<Member> members;
  std::vector<App> apps;
  std::vector<Incident> incidents;
  Noise noise;
};

inline constexpr const char* k_control_plane = "hub";

/// Karmada's timings, shortened so that several failovers fit in a few minutes.
[[nodiscard]] core::Settings fast_settings(bool failover);
[[nodiscard]] Script random_script(std::uint64_t seed);
/// Karmada's rules with `guard` beside them. No command runs in such a script.
[[nodiscard]] Script beside_karmada(Script script);
[[nodiscard]] Script random_guard_script(std::uint64_t seed);
[[nodiscard]] std::string describe(const Incident& incident);

}  // namespace simulation
