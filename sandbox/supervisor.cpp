#include "sandbox/supervisor.hpp"

#include <algorithm>

#include "kubeio/base/text.hpp"
#include "kubeio/os/files.hpp"
#include "sandbox/credentials.hpp"
#include "sandbox/host.hpp"

namespace sandbox {
namespace {

using Tier = Component::Tier;

/// Far longer than an idle machine needs, so that a busy machine does not time out.
constexpr Duration k_start_timeout = 4min;
constexpr Duration k_stop_timeout = 15s;

std::vector<Component> of_tier(std::vector<Component> components, Tier tier) {
  std::erase_if(components, [&](const Component& component) { return component.tier != tier; });
  return components;
}

/// Returns ": " and the log line that probably says why a process exited. That is the latest of the
/// last four lines that starts with "error", or else the last line.
std::string last_log_error(const std::string& log) {
  const std::string text = kubeio::read_file(log).value_or("");
  const auto lines = kubeio::split(kubeio::trim(text), '\n');
  const auto recent = lines.rbegin() + std::min<std::ptrdiff_t>(std::ssize(lines), 4);
  const auto error = std::find_if(lines.rbegin(), recent, [](const std::string& line) {
    return kubeio::lower_case(line).starts_with("error");
  });
  return lines.empty() ? "" : ": " + (error == recent ? lines.back() : *error).substr(0, 300);
}

/// Repeats one readiness probe until it passes or this object is destroyed.
class Prober {
 public:
  Prober(kubeio::Loop& loop, kubeio::Api& api, const ReadinessProbe& probe, Time since)
      : m_loop(loop), m_api(api), m_probe(probe), m_since(since) {
    ask();
  }

  [[nodiscard]] bool has_passed() const { return m_passed; }
  [[nodiscard]] const std::string& last_error() const { return m_last_error; }

 private:
  void ask() {
    m_pending = m_api.fetch(m_probe.path, [this](const Result<std::string>& body) {
      m_passed = body && (!m_probe.accepts ||
                          m_probe.accepts(kubeio::parse_json(*body).value_or(Json()), m_since));
      m_last_error = body ? "the response does not show the process as ready" : body.error().cause;
      if (!m_passed) {
        m_pending = m_loop.after(100ms, [this] { ask(); });
      }
    });
  }

  kubeio::Loop& m_loop;
  kubeio::Api& m_api;
  const ReadinessProbe& m_probe;
  Time m_since;
  bool m_passed = false;
  std::string m_last_error = "no answer";
  kubeio::CancelHandle m_pending;
};

}  // namespace

Result<> Supervisor::start(const std::vector<Component>& components, Tier tier) {
  const auto peers = of_tier(components, tier);
  std::vector<std::string> launched;
  for (const auto& component : peers) {
    if (!m_folder.running(component.name)) {
      if (auto done = launch(component); !done) {
        return done;
      }
      launched.push_back(component.name);
    }
  }
  if (!launched.empty()) {
    m_runtime.say("Starting " + kubeio::join(launched, ", "));
  }
  for (const auto& component : peers) {
    if (auto ready = await_ready(component, peers); !ready) {
      return ready;
    }
  }
  return {};
}

Result<> Supervisor::launch(const Component& component) {
  if (component.tier != Tier::client && !is_port_free(component.server.port)) {
    return fail(
        {.object = component.name,
         .cause = "another program has its port, " + std::to_string(component.server.port),
         .next =
             "stop that program; or, to get new ports, remove the sandbox and create it again: " +
             m_folder.command("down")});
  }
  m_start_times[component.name] = m_runtime.loop.now();
  m_started.push_back(component);
  const auto process = spawn(component.launch, [&](const Process& started) {
    return m_folder.save_pid(component.name, started);
  });
  return process ? Result<>() : fail(process.error());
}

Result<> Supervisor::await_ready(const Component& component, const std::vector<Component>& peers) {
  const auto connection = admin_connection(m_folder, component.server.name, component.server.port);
  if (!connection) {
    return fail(connection.error());
  }
  kubeio::Loop& loop = m_runtime.loop;
  const auto api = m_runtime.connect(*connection);
  const Time since =
      m_start_times.contains(component.name) ? m_start_times[component.name] : loop.now() - 10s;
  const Time deadline = loop.now() + k_start_timeout;
  for (const auto& probe : component.probes) {
    const Prober prober(loop, *api, probe, since);
    while (!prober.has_passed()) {
      if (loop.now() > deadline) {
        return fail({.object = component.name,
                     .cause = "not ready after " + kubeio::format_duration(k_start_timeout) +
                              "; GET " + probe.path + ": " + prober.last_error(),
                     .next = "read " + component.launch.log});
      }
      if (!loop.sleep(100ms, [&] { return prober.has_passed(); })) {
        return fail(kubeio::interrupted_error());
      }
      if (auto running = require_running(peers); !running) {
        return running;
      }
    }
  }
  return {};
}

Result<> Supervisor::require_running(const std::vector<Component>& components) const {
  for (const auto& component : components) {
    if (!m_folder.running(component.name)) {
      return fail(
          {.object = component.name,
           .cause = "the process exited during startup" + last_log_error(component.launch.log),
           .next = "read " + component.launch.log});
    }
  }
  return {};
}

Result<> Supervisor::stop(const std::vector<Component>& components, StopMode stop_mode) {
  for (const Tier tier : {Tier::client, Tier::server, Tier::store}) {
    std::vector<Process> processes;
    std::vector<std::string> names;
    for (const auto& component : of_tier(components, tier)) {
      if (const auto process = m_folder.running(component.name)) {
        processes.push_back(*process);
        names.push_back(component.name);
      }
    }
    Result<bool> gone = false;
    if (stop_mode == StopMode::graceful) {
      std::for_each(processes.begin(), processes.end(), std::mem_fn(&Process::terminate));
      gone = await_gone(processes, k_stop_timeout);
    }
    if (gone && !*gone) {
      std::for_each(processes.begin(), processes.end(), std::mem_fn(&Process::kill));
      gone = await_gone(processes, 1min);
    }
    if (!gone) {
      return fail(gone.error());
    }
    if (!*gone) {
      return fail({.kind = ErrorKind::unfinished,
                   .object = kubeio::join(names, ", "),
                   .cause = "still running a minute after SIGKILL",
                   .next = "check that the processes are yours, and run this again"});
    }
  }
  return {};
}

void Supervisor::kill_started() {
  // Kill all processes before waiting for any, so that a second Ctrl-C only shortens the wait.
  for (const auto& component : m_started) {
    if (const auto process = m_folder.running(component.name)) {
      process->kill();
    }
  }
  std::ignore = stop(m_started, StopMode::abrupt);
}

Result<bool> Supervisor::await_gone(const std::vector<Process>& processes, Duration timeout) {
  const Time deadline = m_runtime.loop.now() + timeout;
  while (std::any_of(processes.begin(), processes.end(), std::mem_fn(&Process::is_running))) {
    if (m_runtime.loop.now() > deadline) {
      return false;
    }
    if (!m_runtime.loop.sleep(10ms)) {
      return fail(kubeio::interrupted_error());
    }
  }
  return true;
}

}  // namespace sandbox
