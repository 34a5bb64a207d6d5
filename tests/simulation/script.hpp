#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/api/settings.hpp"

// What a run consists of, as data: a fleet, its applications, and what happens to them.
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

/// How a policy uses its clusters. The first three are Duplicated, and the others Divided.
enum class Strategy { everywhere, one_of, in_order, weighted, dynamic, aggregated };

/// A workload and the templates that go with it, under a policy of their own.
struct App {
  std::string name;
  Kind kind = Kind::deployment;
  Strategy strategy = Strategy::everywhere;
  Names clusters;
  int replicas = 1;
  Duration toleration = 10s;  ///< Of the NoExecute taints that come from health.
  bool directly = false;
  std::string application_purge;  ///< The purge mode of application failover, if it has that.

  // What the workload depends on, by `propagateDeps`.
  bool secret = false;
  bool volume = false;
  // What the policy places beside the workload.
  bool config = false;
  bool service = false;
  bool ingress = false;  ///< It routes to the Service.
  bool budget = false;
  bool definition = false;  ///< A database's CRD, by a ClusterPropagationPolicy.

  bool owns_volume = false;      ///< A StatefulSet or a database owns a claim on each member.
  bool deletes_volumes = false;  ///< Its templates have the opt-in.
  bool preserve = false;
  bool overwrite = false;
  Duration runs_for = 10s;  ///< A Job finishes after this long.

  Names slow_on;           ///< Members where it takes a minute or so to become healthy.
  Names never_on;          ///< Members where it never does.
  Names taken_on;          ///< Members where someone else's object already has its name.
  Names idle_on;           ///< Members where an override holds it at zero replicas.
  Names overridden_on;     ///< Members where an override changes another field.
  Names no_address_on;     ///< Members where its Ingress gets no address.
  Names local_objects_on;  ///< Members that have an object of their own of the database's kind.

  [[nodiscard]] bool is_divided() const { return strategy >= Strategy::weighted; }
  [[nodiscard]] bool has_replicas() const {
    return kind == Kind::deployment || kind == Kind::stateful_set;
  }
};

enum class Action {
  // Faults of a member, which end.
  partition,  ///< Between it and the control plane.
  server_down,
  unhealthy,  ///< `/readyz` fails, and all else is served.
  agent_down,
  partial_discovery,  ///< It names the groups that failed.
  short_discovery,    ///< It omits groups without a word.
  empty_discovery,
  taint,  ///< A user's NoExecute taint.
  // Faults of the control plane, which end.
  core_cut_off,
  core_crash,   ///< After `number` more writes.
  slow_watch,   ///< Every event of one `kind` is as late as it may be.
  lost_writes,  ///< No write of one `kind` arrives.
  // Commands for a member, which run one at a time.
  drain,   ///< It waits for as long as it `lasts`. `number` seconds later it is cancelled.
  detach,  ///< It is run again until it has finished or is refused.
  // Faults of an application on a member.
  sicken,
  tamper,
  delete_copy,
  // What its user does.
  create,
  edit,
  scale,
  retarget,
  override,            ///< The members of `idle_on` become `clusters`.
  drop_customization,  ///< For a while.
  outgrow,             ///< Its binding has a field that the core lacks, for a while.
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

/// The chances, in percent, of what may befall any one request or watch event.
struct Noise {
  int late_event = 0;
  int lost_event = 0;  ///< The watch brings nothing more until it has listed again.
  int conflict = 0;
  int lost_request = 0;
  int lost_reply = 0;
  int crash = 0;  ///< Of the writer, with the write done and no reply.
};

struct Script {
  std::uint64_t seed = 0;  ///< Of the noise and the delays.
  core::Settings settings;
  int cores = 1;
  std::vector<Member> members;
  std::vector<App> apps;
  std::vector<Incident> incidents;
  Noise noise;
};

inline constexpr const char* k_control_plane = "hub";

/// Karmada's timings, shortened so that minutes hold several failovers.
[[nodiscard]] core::Settings brisk_settings(bool failover);
[[nodiscard]] Script random_script(std::uint64_t seed);
[[nodiscard]] std::string describe(const Incident& incident);

}  // namespace simulation
