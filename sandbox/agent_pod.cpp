#include "sandbox/agent_pod.hpp"

#include "kubeio/kubeconfig/kubeconfig.hpp"
#include "kubeio/os/files.hpp"
#include "sandbox/kinds.hpp"

namespace sandbox {
namespace {

constexpr Duration k_grace_period = 5s;
constexpr Duration k_restart_delay = 1s;
/// An agent whose image crashes runs for this long, which is enough to take a free Lease.
constexpr Duration k_time_to_crash = 3s;
/// The token is not renewed, so it has to outlast the sandbox.
constexpr std::chrono::seconds k_token_lifetime = 24h * 3650;

}  // namespace

AgentPod::AgentPod(const PodHost& host, std::string folder, std::function<void()> on_change)
    : m_host(host), m_folder(std::move(folder)), m_on_change(std::move(on_change)) {}

AgentPod::~AgentPod() {
  if (m_process) {
    m_process->kill();
  }
  std::ignore = remove_folder(m_folder);
}

void AgentPod::set_desired_spec(const std::optional<AgentSpec>& spec) {
  if (spec == m_spec) {
    return;
  }
  m_spec = spec;
  m_watches.clear();
  m_unmounted.clear();
  m_token_request.reset();
  m_next_start = {};
  if (is_up()) {
    m_process->terminate();
    m_kill_at = m_host.runtime.loop.now() + k_grace_period;
  }
  for (const auto& mounted : spec ? spec->mounts : std::vector<SecretMount>()) {
    mount(mounted.secret);
  }
  m_timer = m_host.runtime.loop.after(0s, [this] { tick(); });
}

void AgentPod::mount(const std::string& secret) {
  m_unmounted.insert(secret);
  // As in a real Pod, the files stay if the Secret is deleted.
  const kubeio::WatchHandler handler{
      .on_list =
          [this, secret](const std::vector<Object>& found) {
            if (found.empty()) {
              m_host.runtime.say("the agent waits for its Secret " + secret);
            } else {
              write_secret(found.front());
            }
          },
      .on_change =
          [this](const Object& changed, bool deleted) {
            if (!deleted) {
              write_secret(changed);
            }
          },
      .on_error = [this](const Error& error) { m_host.runtime.say(error.cause); }};
  m_watches.push_back(m_host.api.list_and_watch(
      {.type = kinds::k_secret, .ns = m_spec->ns, .name = secret}, handler));
}

void AgentPod::write_secret(const Object& secret) {
  // These paths are safe, because the API server allows no slash in a Secret's name or keys.
  const std::string folder = m_folder + "/secrets/" + secret.name() + "/";
  Result<> done = make_folder(folder);
  for (const auto& entry : kubeio::map_at(secret.json(), "data")) {
    done = done ? kubeio::write_private_file(folder + entry.first, secret.secret_data(entry.first))
                : done;
  }
  if (done) {
    m_unmounted.erase(secret.name());
  } else {
    m_host.runtime.say(done.error().object + ": " + done.error().cause);
  }
}

void AgentPod::tick() {
  kubeio::Loop& loop = m_host.runtime.loop;
  if (m_process && !m_process->is_running()) {
    m_host.runtime.say("the agent has exited: see " + m_host.log);
    m_next_start = m_kill_at ? Time() : loop.now() + k_restart_delay;
    m_restarts += m_kill_at ? 0 : 1;
    m_process.reset();
    m_crash_at.reset();
    m_kill_at.reset();
    m_on_change();
  } else if (m_kill_at && loop.now() > *m_kill_at) {
    m_process->kill();
  } else if (m_crash_at && loop.now() > *m_crash_at) {
    m_process->terminate();
    m_crash_at.reset();
  }
  if (m_spec && !m_process && !m_token_request && m_unmounted.empty() &&
      loop.now() >= m_next_start) {
    request_token();
  }
  if (!is_finished()) {
    m_timer = loop.after(is_up() ? 250ms : 20ms, [this] { tick(); });
  }
}

void AgentPod::request_token() {
  const kubeio::Write request{
      .ref = {kinds::k_service_account, m_spec->ns, m_spec->service_account},
      .subresource = "token",
      .body = Object(Json{{"apiVersion", "authentication.k8s.io/v1"},
                          {"kind", "TokenRequest"},
                          {"spec", {{"expirationSeconds", k_token_lifetime.count()}}}})};
  m_token_request = m_host.api.write(request, [this](const Result<std::optional<Object>>& reply) {
    const Result<> started =
        reply ? run(reply->value_or(Object()).text("status.token")) : fail(reply.error());
    if (started) {
      if (m_spec->crashes) {
        m_crash_at = m_host.runtime.loop.now() + k_time_to_crash;
      }
      m_host.runtime.say("the agent runs as process " + std::to_string(m_process->pid));
      m_on_change();
    } else {
      m_host.runtime.say("cannot start the agent: " + started.error().cause);
      m_next_start = m_host.runtime.loop.now() + k_restart_delay;
    }
    m_token_request.reset();
  });
}

Result<> AgentPod::run(const std::string& token) {
  kubeio::KubeContext context{.name = "pod", .cluster_name = "pod", .connection = m_host.member};
  context.connection.token = kubeio::Sensitive(token);
  const std::string kubeconfig = m_folder + "/kubeconfig";

  Launch launch{.command = {m_host.musterctl, "agent"},
                .environment = m_host.runtime.environment,
                .log = m_host.log,
                .dies_with_parent = true};
  // Later flags override earlier ones. All agents share this machine's ports, so their health and
  // metrics servers are turned off.
  for (const auto& words :
       {local_args(*m_spec, m_folder + "/secrets"),
        {"--kubeconfig=" + kubeconfig, "--metrics-bind-address=0", "--health-probe-bind-address=0"},
        m_host.extra_args}) {
    launch.command.insert(launch.command.end(), words.begin(), words.end());
  }
  return make_folder(m_folder)
      .and_then([&] {
        return kubeio::write_private_file(kubeconfig,
                                          kubeio::write_kubeconfig(context, "pod").reveal());
      })
      .and_then([&] { return spawn(launch); })
      .map([&](const Process& process) { m_process = process; });
}

}  // namespace sandbox
