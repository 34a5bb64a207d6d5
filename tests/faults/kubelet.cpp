#include "tests/faults/kubelet.hpp"

#include "kubeio/kubeconfig/kubeconfig.hpp"

namespace faults {
namespace {

const ObjectRef k_agent{kinds::k_deployment, "karmada-system", "karmada-agent"};
constexpr Duration k_sync_period = 500ms;
constexpr Duration k_time_to_crash = 8s;

bool has_image_with(const Json& pod_template, const char* word) {
  const auto containers = kubeio::items_at(pod_template, "spec.containers");
  return !containers.empty() &&
         kubeio::text_at(*containers.front(), "image").find(word) != std::string::npos;
}

}  // namespace

std::string kubeconfig_for(const ApiServer& server, const Connection& connection) {
  return kubeio::write_kubeconfig(
             {.name = server.name, .cluster_name = server.name, .connection = connection}, "user")
      .reveal();
}

Kubelet::Kubelet(const Host& host, ApiServer& member, Controllers& controllers)
    : m_host(host), m_member(member) {
  const Json allocatable = {{"cpu", "16"}, {"memory", "64Gi"}, {"pods", "110"}};
  const Json ready = {{"type", "Ready"}, {"status", "True"}};
  member.create(kinds::k_node, {{"metadata", {{"name", member.name}}}});
  member.set_status({kinds::k_node, "", member.name},
                    {{"allocatable", allocatable}, {"conditions", Json::array({ready})}});
  controllers.run_workloads([this](const Object& deployment) {
    if (deployment.ref(kinds::k_deployment) != k_agent) {
      return deployment.annotation("unready").empty();
    }
    return m_template == kubeio::at(deployment.json(), "spec.template");
  });
  controllers.watch(kinds::k_deployment, [this](const Object& seen, const auto&) {
    if (seen.ref(kinds::k_deployment) == k_agent && !m_timer) {
      m_timer = m_host.loop.after(k_sync_period, [this] { sync(); });
    }
  });
}

void Kubelet::sync() {
  const auto deployment = m_member.store.get(k_agent);
  const Json wanted = deployment && kubeio::integer_at(deployment->json(), "spec.replicas") > 0
                          ? kubeio::at(deployment->json(), "spec.template")
                          : Json();
  const bool is_running = !m_containers.empty() && !m_containers.back().process.has_ended();
  // As in a rolling update, the old agent runs on while the new one does not start.
  const bool can_start = !has_image_with(wanted, "fake");
  const bool crashes =
      has_image_with(m_template, "crash") && m_host.loop.now() > m_started + k_time_to_crash;
  if (is_running && !m_template.is_null() && (crashes || (wanted != m_template && can_start))) {
    m_containers.back().process.signal();
    m_template = Json();
  } else if (!is_running) {
    m_template = Json();
    if (deployment && !wanted.is_null() && can_start) {
      start(*deployment);
    }
  }
  if (deployment) {
    const bool is_available = m_template == kubeio::at(deployment->json(), "spec.template");
    m_member.set_status(k_agent, workload_status(*deployment, is_available));
  }
  m_timer =
      deployment || is_running ? m_host.loop.after(k_sync_period, [this] { sync(); }) : nullptr;
}

void Kubelet::start(const Object& deployment) {
  const Json& pod = kubeio::at(deployment.json(), "spec.template.spec");
  const auto account =
      m_member.store.get({kinds::k_service_account, k_agent.ns, pod["serviceAccountName"].text()});
  const auto secret = m_member.store.get(
      {kinds::k_secret, k_agent.ns, kubeio::text_at(pod["volumes"].front(), "secret.secretName")});
  if (!account || !secret) {
    return;
  }
  Connection own = m_member.administrator();
  own.token = kubeio::Sensitive(m_member.issue_token(*account, std::nullopt));
  Words words = kubeio::texts_at(pod["containers"].front(), "command");
  words.front() = "agent";
  // These flags come last, so they override the same flags in the container's command.
  words.insert(words.end(),
               {"--karmada-kubeconfig=" +
                    m_files.emplace_back(secret->secret_data("karmada-kubeconfig")).path(),
                "--kubeconfig=" + m_files.emplace_back(kubeconfig_for(m_member, own)).path(),
                "--metrics-bind-address=0", "--health-probe-bind-address=0"});
  m_containers.emplace_back(m_host, words);
  m_started = m_host.loop.now();
  m_template = kubeio::at(deployment.json(), "spec.template");
}

}  // namespace faults
