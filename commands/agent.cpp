#include "core/controllers/manager/agent.hpp"

#include <fmt/core.h>

#include "commands/util/controller_flags.hpp"
#include "commands/util/daemon.hpp"
#include "commands/util/options.hpp"
#include "core/api/kinds.hpp"
#include "core/controllers/manager/cert_rotation_controller.hpp"
#include "core/helper/member_client.hpp"
#include "core/membership/cluster_registration.hpp"
#include "kubeio/base/text.hpp"

namespace commands {
namespace {

using namespace std::chrono_literals;
using Type = Flag::Type;

constexpr const char* k_renew_fraction = "cluster-lease-renew-interval-fraction";
constexpr const char* k_remaining_fraction = "cert-rotation-remaining-time-threshold";
constexpr const char* k_secret_namespace = "karmada-kubeconfig-namespace";

std::vector<Flag> agent_flags() {
  std::vector<Flag> own = {
      {"cluster-name", Type::text, "", "The member's name on the control plane (required)", "NAME"},
      {"kubeconfig", Type::text, "",
       "The member's kubeconfig (default: $KUBECONFIG, ~/.kube/config, then the Pod's "
       "ServiceAccount)",
       "FILE"},
      {"karmada-kubeconfig", Type::text, "", "The control plane's kubeconfig (required)", "FILE"},
      karmada_context_flag(),
      {"cluster-namespace", Type::text, core::k_cluster_namespace,
       "The namespace for the member's credentials, on the member and on the control plane",
       "NAMESPACE"},
      {"cluster-api-endpoint", Type::text, "",
       "The member's API server address, as the control plane reaches it", "URL"},
      {"proxy-server-address", Type::text, "",
       "The proxy through which the control plane reaches the member", "URL"},
      {"cluster-provider", Type::text, "", "The member's provider, for scheduling", "NAME"},
      {"cluster-region", Type::text, "", "The member's region, for scheduling", "NAME"},
      {"cluster-zones", Type::list, "", "The member's zones, for scheduling", "NAME"},
      {.name = "report-secrets",
       .type = Type::list,
       .default_value = "KubeCredentials,KubeImpersonator",
       .help = "Which of the member's tokens to report to the control plane",
       .choices = {"KubeCredentials", "KubeImpersonator", "None"}},
      {"controllers", Type::list, "*",
       "The controllers to run; only certRotation can be turned off, with *,-certRotation", "NAME"},
      {"cluster-lease-duration", Type::duration, "40s",
       "The duration of the Cluster's Lease, which is the agent's heartbeat"},
      {k_renew_fraction, Type::number, "0.25",
       "The fraction of --cluster-lease-duration after which the Lease is renewed"},
      {k_remaining_fraction, Type::number, "0.2",
       "Renew the agent's certificate when only this fraction of its lifetime is left"},
      {"cert-rotation-checking-interval", Type::duration, "5m",
       "The minimum time between two certificate signing requests"},
      {k_secret_namespace, Type::text, "",
       "The namespace of the Secret karmada-kubeconfig on the member (default: the Pod's "
       "namespace, or karmada-system)",
       "NAMESPACE"}};
  return controller_flags(std::move(own));
}

std::vector<Error> check_agent_flags(const Arguments& args) {
  std::vector<Error> errors;
  if (args.text("karmada-kubeconfig").empty()) {
    errors.push_back(usage_error("--karmada-kubeconfig is required"));
  }
  for (const char* flag : {k_renew_fraction, k_remaining_fraction}) {
    const bool is_fraction = args.number(flag) > 0 && args.number(flag) <= 1;
    if (!is_fraction) {
      errors.push_back(usage_error(fmt::format("--{} must be above 0, and at most 1", flag)));
    }
  }
  if (const auto checked =
          check_positive(args, {"cluster-lease-duration", "cert-rotation-checking-interval"});
      !checked) {
    errors.push_back(checked.error());
  }
  // These controllers cannot be turned off. Refuse to start, rather than run one against the flag.
  const auto& chosen = args.list("controllers");
  for (const std::string name : {"clusterStatus", "execution", "workStatus"}) {
    if (kubeio::contains(chosen, "-" + name) ||
        (!kubeio::contains(chosen, "*") && !kubeio::contains(chosen, name))) {
      errors.push_back(
          usage_error(fmt::format("--controllers leaves out {}, which always runs", name)));
    }
  }
  return errors;
}

core::ClusterRegisterOptions read_register_options(const Arguments& args) {
  const std::string& name = args.text("cluster-name");
  return {
      .name = name,
      .mode = core::SyncMode::pull,
      .member = {name, "agent"},
      .ns = args.text("cluster-namespace"),
      .api_endpoint = args.text("cluster-api-endpoint"),
      .proxy_url = args.text("proxy-server-address"),
      .provider = args.text("cluster-provider"),
      .region = args.text("cluster-region"),
      .zones = args.list("cluster-zones"),
      .reports_credentials = kubeio::contains(args.list("report-secrets"), "KubeCredentials"),
      .reports_impersonator = kubeio::contains(args.list("report-secrets"), "KubeImpersonator")};
}

/// Everything that the agent reads from its command line and its kubeconfigs.
struct AgentSetup {
  core::ClusterRegisterOptions cluster_options;
  core::Settings settings;
  core::ElectionOptions election;
  kubeio::KubeContext control_plane;
  kubeio::KubeContext member;
};

Result<AgentSetup> read_setup(const Context& context,
                              core::ClusterRegisterOptions cluster_options) {
  const Arguments& args = context.args;
  auto settings = read_settings(args);
  const auto election = read_election(args);
  const auto control_plane = all_ok(settings, election).and_then([&] {
    return load_control_plane(context, "karmada-kubeconfig");
  });
  if (!control_plane) {
    return fail(control_plane.error());
  }
  settings->cluster_lease_duration = args.duration("cluster-lease-duration");
  settings->cluster_lease_renew_fraction = args.number(k_renew_fraction);
  auto member = kubeio::load_kubeconfig({args.text("kubeconfig")}, context.environment);
  if (!member) {
    member.error().cluster = cluster_options.name;
    return fail(member.error());
  }
  set_member_for_hints(context, cluster_options.name, *member);
  cluster_options.insecure = member->connection.insecure;
  return AgentSetup{std::move(cluster_options), *settings, *election, *control_plane, *member};
}

core::CertRotationOptions read_renewal(const Context& context, const AgentSetup& setup) {
  const Arguments& args = context.args;
  const bool in_pod = context.environment.contains("KUBERNETES_SERVICE_HOST");
  const std::string own =
      in_pod && !setup.member.ns.empty() ? setup.member.ns : core::k_system_namespace;
  return {.cluster = setup.cluster_options.name,
          .member = setup.cluster_options.member,
          .secret_namespace =
              args.text(k_secret_namespace).empty() ? own : args.text(k_secret_namespace),
          .remaining_fraction = args.number(k_remaining_fraction),
          .interval = args.duration("cert-rotation-checking-interval")};
}

Result<Report> serve(Context& context, const AgentSetup& setup) {
  Daemon daemon(context);
  if (const auto listening = daemon.listen(); !listening) {
    return fail(listening.error());
  }
  core::Driver& driver = daemon.driver();
  core::AgentMember member{.name = setup.cluster_options.name,
                           .endpoint = setup.cluster_options.member};
  driver.connect(core::k_control_plane, setup.control_plane.connection);
  driver.connect(member.endpoint, setup.member.connection);

  const auto identify = [&member](core::View& view) {
    const auto id = core::cluster_id(view, member.endpoint);
    member.id = id.is_present() ? *id : "";
    return id.is_present() ? core::Plan() : core::Plan::awaiting(id.unknown());
  };
  auto phases = core::agent_registration_phases(setup.cluster_options);
  phases.insert(phases.begin(),
                {.title = "Connecting to " + member.name, .reconcile = identify, .limit = 30s});
  if (auto enrolled = driver.run(core::Job{member.name, phases}); !enrolled.errors.empty()) {
    return Daemon::ended_by(std::move(enrolled));
  }

  const auto cert_rotation = std::make_shared<core::CertRotationController>(
      setup.control_plane.connection, read_renewal(context, setup));
  member.report = [cert_rotation] {
    return core::make_agent_report(program_version(), cert_rotation->connection());
  };
  const auto election =
      core::start_agent(driver, context.loop, member, setup.settings, setup.election);
  if (!kubeio::contains(context.args.list("controllers"), "-certRotation")) {
    driver.start("renewal", [cert_rotation, election](core::View& view) {
      return cert_rotation->reconcile(view, election->is_leader_at(view.now()));
    });
  }
  return daemon.run(election, {.type = core::kinds::k_cluster, .name = member.name});
}

Result<Report> run_agent(Context& context) {
  if (context.args.text("cluster-name").empty()) {
    return fail_usage("--cluster-name is required");
  }
  core::ClusterRegisterOptions cluster_options = read_register_options(context.args);
  auto errors = check_agent_flags(context.args);
  for (Error& error : core::validate(cluster_options)) {
    errors.push_back(std::move(error));
  }
  if (!errors.empty()) {
    return Report{.outcome = {.errors = std::move(errors)}};
  }
  const auto setup = read_setup(context, std::move(cluster_options));
  return setup ? serve(context, *setup) : fail(setup.error());
}

}  // namespace

Command agent_command() {
  return {.name = "agent",
          .summary = "Run the agent of a pull member, in place of karmada-agent",
          .description =
              "Registers the member's Cluster on the control plane, and runs until SIGTERM or "
              "SIGINT. The agent renews the Cluster's Lease, reports its status, applies its Works "
              "and renews the agent's own certificate.\n\n"
              "It accepts karmada-agent's flags, and needs only the permissions that `register` "
              "grants. If the Cluster is deleted, a running agent does not create it again.",
          .examples = {{"In a Pod on the member",
                        "agent --cluster-name edge-1 --karmada-kubeconfig "
                        "/etc/kubeconfig/karmada-kubeconfig"},
                       {"From outside the member",
                        "agent --cluster-name edge-1 --karmada-kubeconfig karmada.kubeconfig "
                        "--kubeconfig edge-1.kubeconfig"}},
          .flags = agent_flags(),
          // Agents are deployed with --v=2, and karmada-agent logs requests only from level 6.
          .request_log_level = 6,
          .run = run_agent};
}

}  // namespace commands
