#include "sandbox/supervisor.hpp"

#include <algorithm>

#include "kubeio/base/text.hpp"
#include "kubeio/os/files.hpp"
#include "sandbox/credentials.hpp"
#include "sandbox/host.hpp"

namespace sandbox {
namespace {

using Tier = Service::Tier;

/// Far longer than an idle machine needs, so that a busy machine does not time out.
constexpr Duration k_start_patience = 4min;
constexpr Duration k_stop_patience = 15s;

std::vector<Service> of_tier(std::vector<Service> services, Tier tier) {
  std::erase_if(services, [&](const Service& service) { return service.tier != tier; });
  return services;
}

/// Returns ": " and the log line that probably says why a process exited. That is the latest of the
/// last four lines that starts with "error", or else the last line.
std::string last_words(const std::string& log) {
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
  Prober(kubeio::Loop& loop, kubeio::Api& api, const Check& check, Time since)
      : m_loop(loop), m_api(api), m_check(check), m_since(since) {
    ask();
  }

  [[nodiscard]] bool has_passed() const { return m_passed; }
  [[nodiscard]] const std::string& obstacle() const { return m_obstacle; }

 private:
  void ask() {
    m_pending = m_api.fetch(m_check.path, [this](const Result<std::string>& body) {
      m_passed = body && (!m_check.accepts ||
                          m_check.accepts(kubeio::parse_json(*body).value_or(Json()), m_since));
      m_obstacle = body ? "the response does not show the process as ready" : body.error().cause;
      if (!m_passed) {
        m_pending = m_loop.after(100ms, [this] { ask(); });
      }
    });
  }

  kubeio::Loop& m_loop;
  kubeio::Api& m_api;
  const Check& m_check;
  Time m_since;
  bool m_passed = false;
  std::string m_obstacle = "no answer";
  kubeio::Pending m_pending;
};

}  // namespace

Result<> Supervisor::start(const std::vector<Service>& services, Tier tier) {
  const auto peers = of_tier(services, tier);
  std::vector<std::string> launched;
  for (const auto& service : peers) {
    if (!m_folder.running(service.name)) {
      if (auto done = launch(service); !done) {
        return done;
      }
      launched.push_back(service.name);
    }
  }
  if (!launched.empty()) {
    m_runtime.say("Starting " + kubeio::join(launched, ", "));
  }
  for (const auto& service : peers) {
    if (auto ready = await_ready(service, peers); !ready) {
      return ready;
    }
  }
  return {};
}

Result<> Supervisor::launch(const Service& service) {
  if (service.tier != Tier::client && !is_port_free(service.server.port)) {
    return fail(
        {.object = service.name,
         .cause = "another program has its port, " + std::to_string(service.server.port),
         .next =
             "stop that program; or, to get new ports, remove the sandbox and create it again: " +
             m_folder.command("down")});
  }
  m_start_times[service.name] = m_runtime.loop.now();
  m_started.push_back(service);
  const auto process = spawn(service.launch, [&](const Process& started) {
    return m_folder.remember(service.name, started);
  });
  return process ? Result<>() : fail(process.error());
}

Result<> Supervisor::await_ready(const Service& service, const std::vector<Service>& peers) {
  const auto connection = admin_connection(m_folder, service.server.name, service.server.port);
  if (!connection) {
    return fail(connection.error());
  }
  kubeio::Loop& loop = m_runtime.loop;
  const auto api = m_runtime.connect(*connection);
  const Time since =
      m_start_times.contains(service.name) ? m_start_times[service.name] : loop.now() - 10s;
  const Time deadline = loop.now() + k_start_patience;
  for (const auto& check : service.checks) {
    const Prober prober(loop, *api, check, since);
    while (!prober.has_passed()) {
      if (loop.now() > deadline) {
        return fail({.object = service.name,
                     .cause = "not ready after " + kubeio::format_duration(k_start_patience) +
                              "; GET " + check.path + ": " + prober.obstacle(),
                     .next = "read " + service.launch.log});
      }
      auto going = rest(loop, 100ms, [&] { return prober.has_passed(); });
      going = going ? require_running(peers) : going;
      if (!going) {
        return going;
      }
    }
  }
  return {};
}

Result<> Supervisor::require_running(const std::vector<Service>& services) const {
  for (const auto& service : services) {
    if (!m_folder.running(service.name)) {
      return fail({.object = service.name,
                   .cause = "the process exited during startup" + last_words(service.launch.log),
                   .next = "read " + service.launch.log});
    }
  }
  return {};
}

Result<> Supervisor::stop(const std::vector<Service>& services, Manner manner) {
  for (const Tier tier : {Tier::client, Tier::server, Tier::store}) {
    std::vector<Process> processes;
    std::vector<std::string> names;
    for (const auto& service : of_tier(services, tier)) {
      if (const auto process = m_folder.running(service.name)) {
        processes.push_back(*process);
        names.push_back(service.name);
      }
    }
    Result<bool> gone = false;
    if (manner == Manner::graceful) {
      std::for_each(processes.begin(), processes.end(), std::mem_fn(&Process::ask_to_end));
      gone = await_gone(processes, k_stop_patience);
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

void Supervisor::undo() {
  // Kill all processes before waiting for any, so that a second Ctrl-C only shortens the wait.
  for (const auto& service : m_started) {
    if (const auto process = m_folder.running(service.name)) {
      process->kill();
    }
  }
  std::ignore = stop(m_started, Manner::abrupt);
}

Result<bool> Supervisor::await_gone(const std::vector<Process>& processes, Duration patience) {
  const Time deadline = m_runtime.loop.now() + patience;
  while (std::any_of(processes.begin(), processes.end(), std::mem_fn(&Process::is_running))) {
    if (m_runtime.loop.now() > deadline) {
      return false;
    }
    if (const auto rested = rest(m_runtime.loop, 10ms); !rested) {
      return fail(rested.error());
    }
  }
  return true;
}

}  // namespace sandbox
