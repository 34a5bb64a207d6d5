#include "sandbox/components.hpp"

#include <algorithm>

#include "kubeio/base/text.hpp"
#include "sandbox/node.hpp"

namespace sandbox {
namespace {

using Tier = Component::Tier;

std::string program(const SandboxConfig& config, const std::string& name) {
  const auto found = config.programs.find(name);
  return found == config.programs.end() ? name : found->second;
}

Component etcd(const Folder& folder, const SandboxConfig& config) {
  const std::string clients = loopback_url(config.etcd_port);
  const std::string peers = loopback_url(config.etcd_peer_port);
  Launch launch{
      .command = {program(config, "etcd"), "--data-dir=" + folder.etcd_data(),
                  "--listen-client-urls=" + clients, "--advertise-client-urls=" + clients,
                  "--listen-peer-urls=" + peers, "--initial-advertise-peer-urls=" + peers,
                  "--initial-cluster=default=" + peers, "--logger=zap", "--log-level=warn",
                  // A single etcd member waits out one election timeout before it leads.
                  "--heartbeat-interval=50", "--election-timeout=250"},
      // Set by variable, because an etcd without this setting would reject the flag.
      .environment = {{"ETCD_UNSAFE_NO_FSYNC", "true"}}};
  // Require client certificates, because other users of the machine can reach 127.0.0.1 too.
  for (const std::string prefix : {"--", "--peer-"}) {
    launch.command.insert(
        launch.command.end(),
        {prefix + "cert-file=" + folder.pki("etcd-server.crt"),
         prefix + "key-file=" + folder.pki("etcd-server.key"),
         prefix + "trusted-ca-file=" + folder.pki("etcd-ca.crt"), prefix + "client-cert-auth"});
  }
  return {.name = "etcd",
          .tier = Tier::store,
          .server = {"etcd", config.etcd_port},
          .launch = launch,
          .probes = {{.path = "/health"}}};
}

Component api_server(const Folder& folder, const SandboxConfig& config, const Cluster& cluster) {
  const std::string keys = folder.pki(cluster.name);
  Launch launch{
      .command = {program(config, "kube-apiserver"), "--bind-address=127.0.0.1",
                  "--secure-port=" + std::to_string(cluster.port), "--advertise-address=127.0.0.1",
                  "--endpoint-reconciler-type=none", "--service-cluster-ip-range=10.96.0.0/16",
                  "--etcd-servers=" + loopback_url(config.etcd_port),
                  "--etcd-prefix=/" + cluster.name, "--etcd-cafile=" + folder.pki("etcd-ca.crt"),
                  "--etcd-certfile=" + folder.pki("etcd-admin.crt"),
                  "--etcd-keyfile=" + folder.pki("etcd-admin.key"),
                  "--tls-cert-file=" + keys + "-server.crt",
                  "--tls-private-key-file=" + keys + "-server.key",
                  "--client-ca-file=" + keys + "-ca.crt", "--authorization-mode=RBAC",
                  "--enable-bootstrap-token-auth",
                  "--service-account-issuer=https://kubernetes.default.svc.cluster.local",
                  "--service-account-key-file=" + keys + "-tokens.crt",
                  "--service-account-signing-key-file=" + keys + "-tokens.key",
                  "--enable-priority-and-fairness=false", "--profiling=false",
                  // Without these, open watches hold up a graceful stop for a minute.
                  "--shutdown-send-retry-after", "--shutdown-watch-termination-grace-period=1s"},
      // With the default GOGC, much of the CPU time at startup goes to garbage collection.
      .environment = {{"GOGC", "300"}}};
  if (cluster.name == k_control_plane) {
    // Each of these plugins depends on a controller that a Karmada control plane does not run.
    launch.command.emplace_back(
        "--disable-admission-plugins=ServiceAccount,StorageObjectInUseProtection,"
        "TaintNodesByCondition");
  }
  return {.name = cluster.name + "-apiserver",
          .tier = Tier::server,
          .server = cluster,
          .part_of_cluster = true,
          .launch = launch,
          .probes = {{.path = "/readyz"},
                     {.path = "/api/v1/namespaces/default"},
                     {.path = "/api/v1/namespaces/kube-public"}}};
}

Component controllers(const Folder& folder, const SandboxConfig& config, const Cluster& cluster) {
  const std::string keys = folder.pki(cluster.name);
  Launch launch{.command = {program(config, "kube-controller-manager"),
                            "--kubeconfig=" + folder.kubeconfig(cluster.name), "--secure-port=0",
                            "--leader-elect=false", "--kube-api-qps=1000", "--kube-api-burst=2000",
                            "--root-ca-file=" + keys + "-ca.crt",
                            "--service-account-private-key-file=" + keys + "-tokens.key",
                            "--cluster-signing-cert-file=" + keys + "-ca.crt",
                            "--cluster-signing-key-file=" + keys + "-ca.key"},
                .environment = {{"GOGC", "300"}}};
  // The ClusterRole "view" has no rules until the aggregation controller has run.
  std::vector<ReadinessProbe> probes = {
      {"/apis/rbac.authorization.k8s.io/v1/clusterroles/view",
       [](const Json& role, Time) { return kubeio::has(role, "rules"); }}};
  if (cluster.name == k_control_plane) {
    launch.command.emplace_back(
        "--controllers=namespace,garbagecollector,serviceaccount-token,clusterrole-aggregation,"
        "bootstrapsigner,tokencleaner,csrsigning,csrcleaner");
  } else {
    // The fake kubelet sends no heartbeats and attaches no volumes.
    launch.command.emplace_back("--controllers=*,-nodelifecycle,-attachdetach");
    // After a conflict, the binding of a claim is retried only after this period.
    launch.command.emplace_back("--pvclaimbinder-sync-period=2s");
    probes.push_back({.path = "/api/v1/namespaces/default/serviceaccounts/default"});
    probes.push_back({.path = "/api/v1/namespaces/default/configmaps/kube-root-ca.crt"});
  }
  return {.name = cluster.name + "-controllers",
          .server = cluster,
          .part_of_cluster = true,
          .launch = launch,
          .probes = probes};
}

Component scheduler(const Folder& folder, const SandboxConfig& config, const Cluster& member) {
  return {.name = member.name + "-scheduler",
          .server = member,
          .part_of_cluster = true,
          .launch = {.command = {program(config, k_scheduler_program),
                                 "--kubeconfig=" + folder.kubeconfig(member.name),
                                 "--secure-port=0", "--leader-elect=false", "--kube-api-qps=1000",
                                 "--kube-api-burst=2000"}}};
}

Component core(const Folder& folder, const SandboxConfig& config, Launch launch) {
  launch.command.insert(launch.command.end(),
                        {"reconcile", "--watch", "--kubeconfig", folder.kubeconfig(k_control_plane),
                         "--metrics-bind-address=0", "--health-probe-bind-address=0"});
  launch.command.insert(launch.command.end(), config.reconcile_args.begin(),
                        config.reconcile_args.end());
  const auto is_held = [](const Json& lease, Time since) {
    return !kubeio::text_at(lease, "spec.holderIdentity").empty() &&
           kubeio::parse_time(kubeio::text_at(lease, "spec.renewTime")) >= since;
  };
  const std::string leases = "/apis/coordination.k8s.io/v1/namespaces/karmada-system/leases/";
  return {.name = k_core,
          .server = config.clusters.front(),
          .launch = launch,
          .probes = {{leases + "karmada-controller-manager", is_held},
                     {leases + "karmada-scheduler", is_held}}};
}

Component kubelet(const Folder& folder, const Cluster& member, Launch launch) {
  launch.command.insert(launch.command.end(),
                        {"sandbox", "kubelet", member.name, "--dir", folder.path()});
  return {.name = kubelet_name(member.name),
          .server = member,
          .launch = launch,
          .probes = {{"/api/v1/nodes/" + node_name(member.name),
                      [](const Json& node, Time) { return !untaint(Object(node)); }}}};
}

bool matches_name(const Component& component, const std::string& name) {
  return component.name == name || (component.part_of_cluster && component.server.name == name);
}

}  // namespace

std::string kubelet_name(const std::string& member) {
  return member + "-kubelet";
}

std::string node_name(const std::string& member) {
  return member + "-node";
}

std::vector<Component> components_of(const Folder& folder, const SandboxConfig& config,
                                     const std::string& musterctl, const StringMap& environment) {
  const Launch ours{.command = {musterctl}, .environment = environment};
  std::vector<Component> components = {etcd(folder, config)};
  for (const auto& cluster : config.clusters) {
    components.push_back(api_server(folder, config, cluster));
    components.push_back(controllers(folder, config, cluster));
    if (cluster.name != k_control_plane && has_scheduler(config)) {
      components.push_back(scheduler(folder, config, cluster));
    }
    components.push_back(cluster.name == k_control_plane ? core(folder, config, ours)
                                                         : kubelet(folder, cluster, ours));
  }
  for (auto& component : components) {
    component.launch.log = folder.log(component.name);
  }
  return components;
}

Result<std::vector<Component>> select_components(const std::vector<Component>& all,
                                                 const std::vector<std::string>& names) {
  std::vector<std::string> known;
  std::vector<Component> chosen;
  for (const auto& component : all) {
    if (component.tier == Tier::server) {
      known.push_back(component.server.name);
    }
    known.push_back(component.name);
    if (names.empty() || std::any_of(names.begin(), names.end(), [&](const auto& name) {
          return matches_name(component, name);
        })) {
      chosen.push_back(component);
    }
  }
  for (const auto& name : names) {
    if (!kubeio::contains(known, name)) {
      return kubeio::fail_usage("the sandbox has no cluster or process named \"" + name + "\"",
                                "name one of " + kubeio::join(known, ", "));
    }
  }
  return chosen;
}

std::vector<Component> with_dependencies(const std::vector<Component>& all,
                                         const std::vector<Component>& chosen) {
  std::vector<Component> needed = all;
  std::erase_if(needed, [&](const Component& component) {
    return std::none_of(chosen.begin(), chosen.end(), [&](const Component& one) {
      return component.name == one.name || component.tier == Tier::store ||
             (component.tier == Tier::server && component.server.name == one.server.name);
    });
  });
  return needed;
}

}  // namespace sandbox
