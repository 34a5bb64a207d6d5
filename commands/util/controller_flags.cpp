#include "commands/util/controller_flags.hpp"

#include <array>
#include <map>

#include <fmt/core.h>
#include <unistd.h>

#include "commands/util/options.hpp"
#include "core/api/binding.hpp"
#include "kubeio/base/text.hpp"
#include "kubeio/meta/validation.hpp"
#include "kubeio/pki/pki.hpp"

namespace commands {
namespace {

using Type = Flag::Type;
using Gates = std::map<std::string, bool>;

constexpr const char* k_eviction_timeout = "failover-eviction-timeout";

/// How musterctl treats one of Karmada's feature gates: the gate is honoured, its feature cannot be
/// turned off, its feature is not implemented, or the gate makes no difference.
enum class GateSupport { read, always_on, unsupported, irrelevant };

const std::map<std::string, GateSupport> k_gates = {
    {"Failover", GateSupport::read},
    {"GracefulEviction", GateSupport::always_on},
    {"PropagateDeps", GateSupport::always_on},
    {"CustomizedClusterResourceModeling", GateSupport::always_on},
    {"FederatedQuotaEnforcement", GateSupport::unsupported},
    {"MultiClusterService", GateSupport::unsupported},
    {"MultiplePodTemplatesScheduling", GateSupport::unsupported},
    {"PropagationPolicyPreemption", GateSupport::unsupported},
    {"ResourceQuotaEstimate", GateSupport::unsupported},
    {"SchedulingOvercommitProtection", GateSupport::unsupported},
    {"StatefulFailoverInjection", GateSupport::unsupported},
    {"WorkloadAffinity", GateSupport::unsupported},
    {"AllAlpha", GateSupport::unsupported},
    {"AllBeta", GateSupport::read},
    {"ContextualLogging", GateSupport::irrelevant},
    {"ControllerPriorityQueue", GateSupport::irrelevant},
    {"LoggingAlphaOptions", GateSupport::irrelevant},
    {"LoggingBetaOptions", GateSupport::irrelevant},
    {"PriorityBasedScheduling", GateSupport::irrelevant},
};

Result<Gates> read_gates(const Arguments& args) {
  Gates gates;
  for (const std::string& entry : args.list("feature-gates")) {
    const auto parts = kubeio::split(entry, '=');
    if (parts.empty()) {
      continue;
    }
    const std::string name(kubeio::trim(parts.front()));
    const std::string value = kubeio::lower_case(kubeio::trim(parts.back()));
    const bool on = kubeio::contains({"true", "t", "1"}, value);
    if (parts.size() != 2 || (!on && !kubeio::contains({"false", "f", "0"}, value))) {
      return fail_usage(fmt::format("--feature-gates has the invalid entry \"{}\"", entry),
                        "write each gate as NAME=true or NAME=false");
    }
    if (!k_gates.contains(name)) {
      return fail_usage(
          fmt::format("--feature-gates names \"{}\", which is not a known feature gate", name),
          "for failover, write --feature-gates=Failover=true");
    }
    gates[name] = on;
  }
  return gates;
}

/// Adds hidden flags that have no effect, such as client rate limits. Karmada's components have
/// these flags, and accepting them keeps an existing command line working.
std::vector<Flag> with_ignored(std::vector<Flag> flags, const std::vector<std::string>& names) {
  for (const std::string& name : names) {
    flags.push_back({.name = name, .hidden = true});
  }
  return flags;
}

std::string host_name() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

}  // namespace

Flag doctor_interval_flag() {
  return {"doctor-interval", Type::duration, "5m",
          "How often the leader runs doctor's checks for /metrics; 0 disables them"};
}

std::vector<Flag> daemon_flags(std::vector<Flag> own) {
  const std::vector<Flag> shared = {
      {"leader-elect", Type::boolean, "true",
       "Write only while holding the leader election Leases"},
      {"leader-elect-resource-namespace", Type::text, core::k_system_namespace,
       "The namespace of the leader election Leases on the control plane", "NAMESPACE"},
      {"leader-elect-lease-duration", Type::duration, "15s",
       "How long other replicas wait before they take over a Lease that is not renewed"},
      {"leader-elect-renew-deadline", Type::duration, "10s",
       "How long after its last renewal the leader may still write"},
      {"leader-elect-retry-period", Type::duration, "2s", "How often the leader renews its Leases"},
      {"health-probe-bind-address", Type::text, "127.0.0.1:10357",
       "The address for /healthz and /readyz; 0 disables them", "HOST:PORT"},
      {"metrics-bind-address", Type::text, "127.0.0.1:8080",
       "The address for /metrics; 0 disables it", "HOST:PORT"}};
  own.insert(own.end(), shared.begin(), shared.end());
  return own;
}

std::vector<Flag> controller_flags(std::vector<Flag> own) {
  const std::vector<Flag> shared = {
      {"feature-gates", Type::list, "", "Karmada's feature gates, such as Failover=true",
       "NAME=BOOL"},
      {"cluster-status-update-frequency", Type::duration, "10s",
       "How often each member's status is collected"},
      {"cluster-failure-threshold", Type::duration, "30s",
       "How long a Ready member must fail its health checks before it is marked not Ready"},
      {"cluster-success-threshold", Type::duration, "30s",
       "How long a failed member must pass its health checks before it is Ready again"},
      {"enable-cluster-resource-modeling", Type::boolean, "true",
       "Watch members' Nodes and Pods to report the resource summaries that dynamic scheduling "
       "needs"},
      {.name = "enable-pprof", .type = Type::boolean, .hidden = true},
      {.name = "log-json-split-stream", .type = Type::boolean, .hidden = true},
      {.name = "log-text-split-stream", .type = Type::boolean, .hidden = true}};
  own.insert(own.end(), shared.begin(), shared.end());
  return with_ignored(
      daemon_flags(std::move(own)),
      {"cluster-api-burst", "cluster-api-qps", "cluster-cache-sync-timeout",
       "concurrent-cluster-syncs", "concurrent-work-syncs", "kube-api-burst", "kube-api-qps",
       "log-json-info-buffer-size", "log-text-info-buffer-size", "logging-format",
       "profiling-bind-address", "rate-limiter-base-delay", "rate-limiter-bucket-size",
       "rate-limiter-max-delay", "rate-limiter-qps", "resync-period"});
}

std::vector<Flag> manager_flags(std::vector<Flag> own) {
  const std::vector<Flag> shared = {
      {"enable-taint-manager", Type::boolean, "true",
       "Run the taint manager; without it, NoExecute taints evict nothing"},
      bool_flag(
          "enable-no-execute-taint-eviction",
          "Evict workloads that do not tolerate a NoExecute taint; requires the Failover feature "
          "gate"),
      {.name = "no-execute-taint-eviction-purge-mode",
       .default_value = "Gracefully",
       .help = "When an evicted workload is deleted: after its replacement is healthy "
               "(Gracefully), or before the replacement starts (Directly)",
       .choices = {"Gracefully", "Directly"}},
      {"graceful-eviction-timeout", Type::duration, "10m",
       "How long a graceful eviction may take before musterctl reports it as stuck; Karmada ends "
       "the eviction at that point"},
      {k_eviction_timeout, Type::duration, "",
       "Add the NoExecute taint to a member that has not been Ready for this long (default: "
       "never)"},
      {"cluster-monitor-period", Type::duration, "5s", "How often the agents' Leases are checked"},
      {"cluster-monitor-grace-period", Type::duration, "40s",
       "How long an agent may fail to report before its Cluster's Ready condition becomes Unknown"},
      {"cluster-startup-grace-period", Type::duration, "1m",
       "Like --cluster-monitor-grace-period, for an agent that has never reported"}};
  own.insert(own.end(), shared.begin(), shared.end());
  return with_ignored(
      controller_flags(std::move(own)),
      {"concurrent-cluster-propagation-policy-syncs", "concurrent-clusterresourcebinding-syncs",
       "concurrent-dependent-resource-syncs", "concurrent-namespace-syncs",
       "concurrent-propagation-policy-syncs", "concurrent-resource-template-syncs",
       "concurrent-resourcebinding-syncs", "federated-resource-quota-sync-period",
       "resource-eviction-rate"});
}

Result<core::Settings> read_settings(const Arguments& args) {
  const auto gates = read_gates(args);
  const auto valid =
      all_ok(gates, check_positive(args, {"cluster-status-update-frequency"}),
             check_not_negative(args, {"cluster-failure-threshold", "cluster-success-threshold"}));
  if (!valid) {
    return fail(valid.error());
  }
  // Failover is a beta gate, so AllBeta applies to it unless Failover is set explicitly.
  const auto failover = gates->find(gates->contains("Failover") ? "Failover" : "AllBeta");
  return core::Settings{.status_update_frequency = args.duration("cluster-status-update-frequency"),
                        .failure_threshold = args.duration("cluster-failure-threshold"),
                        .success_threshold = args.duration("cluster-success-threshold"),
                        .resource_summaries = args.flag("enable-cluster-resource-modeling"),
                        .failover = failover != gates->end() && failover->second};
}

Result<core::Settings> read_manager_settings(const Arguments& args) {
  const auto valid =
      all_ok(check_positive(args, {"cluster-monitor-period", "cluster-monitor-grace-period",
                                   "cluster-startup-grace-period", "graceful-eviction-timeout"}),
             check_not_negative(args, {k_eviction_timeout}));
  if (!valid) {
    return fail(valid.error());
  }
  return read_settings(args).map([&](core::Settings settings) {
    settings.monitor_period = args.duration("cluster-monitor-period");
    settings.monitor_grace_period = args.duration("cluster-monitor-grace-period");
    settings.startup_grace_period = args.duration("cluster-startup-grace-period");
    settings.taint_manager = args.flag("enable-taint-manager");
    settings.no_execute_taint_eviction = args.flag("enable-no-execute-taint-eviction");
    settings.no_execute_purge_mode =
        core::read_purge_mode(args.text("no-execute-taint-eviction-purge-mode"));
    settings.graceful_eviction_timeout = args.duration("graceful-eviction-timeout");
    if (args.given(k_eviction_timeout)) {
      settings.failover_eviction_timeout = args.duration(k_eviction_timeout);
    }
    return settings;
  });
}

Result<core::ElectionOptions> read_election(const Arguments& args) {
  core::ElectionOptions options{.ns = args.text("leader-elect-resource-namespace"),
                                .lease_duration = args.duration("leader-elect-lease-duration"),
                                .renew_deadline = args.duration("leader-elect-renew-deadline"),
                                .retry_period = args.duration("leader-elect-retry-period")};
  const auto valid =
      all_ok(kubeio::check_dns_label("--leader-elect-resource-namespace", options.ns),
             check_positive(args, {"leader-elect-lease-duration", "leader-elect-retry-period"}));
  if (!valid) {
    return fail(valid.error());
  }
  if (options.retry_period >= options.renew_deadline ||
      options.renew_deadline >= options.lease_duration) {
    return fail_usage(
        "--leader-elect-retry-period must be shorter than --leader-elect-renew-deadline, which "
        "must be shorter than --leader-elect-lease-duration");
  }
  if (args.flag("leader-elect")) {
    options.identity = host_name() + "_" + kubeio::random_uuid();
  }
  return options;
}

std::vector<std::string> unsupported_gates(const Arguments& args) {
  std::vector<std::string> found;
  for (const auto& [name, on] : read_gates(args).value_or(Gates())) {
    if (k_gates.at(name) == (on ? GateSupport::unsupported : GateSupport::always_on)) {
      found.push_back(fmt::format("{}={}", name, on));
    }
  }
  return found;
}

}  // namespace commands
