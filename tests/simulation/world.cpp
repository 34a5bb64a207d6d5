#include "tests/simulation/world.hpp"

#include <array>

#include <fmt/core.h>

#include "core/api/hash.hpp"
#include "core/controllers/manager/agent.hpp"
#include "core/controllers/manager/manager.hpp"
#include "core/operations/guard/guard.hpp"

namespace simulation {

namespace {

/// Wraps the world's loop for a command, and interrupts the command when it has to be killed.
class CommandLoop final : public kubeio::Loop {
 public:
  CommandLoop(kubeio::Loop& loop, std::function<bool()> is_killed)
      : m_loop(loop), m_is_killed(std::move(is_killed)) {}

  [[nodiscard]] Time now() const override { return m_loop.now(); }
  [[nodiscard]] kubeio::CancelHandle after(Duration delay,
                                           std::function<void()> callback) override {
    return m_loop.after(delay, std::move(callback));
  }
  [[nodiscard]] bool run_until(const std::function<bool()>& done) override {
    return m_loop.run_until([&] { return m_is_killed() || done(); }) && !m_is_killed();
  }

 private:
  kubeio::Loop& m_loop;
  std::function<bool()> m_is_killed;
};

}  // namespace

World::World(Script the_script, std::FILE* trace)
    : script(std::move(the_script)),
      random(script.seed),
      network(loop, random,
              {.server = std::bind_front(&World::server, this),
               .write = std::bind_front(&World::serve, this)}),
      m_trace(trace) {
  network.noise = script.noise;
  const auto add_server = [&](const std::string& name) {
    populate_server(*(m_servers[name] = std::make_unique<core::MemoryServer>(loop)), name,
                    script.apps);
  };
  add_server(k_control_plane);
  for (const Member& member : script.members) {
    add_server(member.name);
    attach(control_plane(), member);
    if (member.pull) {
      start(agent_of(member.name));
    }
  }
  start(k_core);
  if (script.cores > 1) {
    start(k_second_core);
  }
  if (script.guards > 0) {
    start(k_guard);
  }
  if (script.guards > 1) {
    start(k_second_guard);
  }
}

const char* World::process_under_test() const {
  return script.is_karmada ? k_guard : k_core;
}

void World::start(const std::string& process) {
  Process& running = m_processes[process];
  running.driver = std::make_unique<core::Driver>(loop, network.connector(process), m_progress);
  running.driver->connect(core::k_control_plane, {.server = k_control_plane});
  // These periods are long, because renewing Leases is most of the cost of a quiet run.
  const core::ElectionOptions election{.identity = fmt::format("{}.{}", process, ++running.starts),
                                       .lease_duration = 20s,
                                       .renew_deadline = 16s,
                                       .retry_period = 8s};
  if (process.starts_with(k_core)) {
    // `guard` would stand by if it saw musterctl's name in Karmada's Leases.
    core::start_controller_manager(*running.driver, loop, script.settings,
                                   script.is_karmada ? core::ElectionOptions() : election);
    return;
  }
  if (process.starts_with(k_guard)) {
    core::GuardOptions options;
    options.settings.graceful_eviction_timeout = script.settings.graceful_eviction_timeout;
    core::start_guard(*running.driver, loop, election, options);
    return;
  }
  const std::string member = process.substr(agent_of("").size());
  const core::Endpoint endpoint{member, "agent"};
  running.driver->connect(endpoint, {.server = member});
  core::start_agent(*running.driver, loop, {member, member + "-id", endpoint}, script.settings,
                    election);
}

void World::run_command(const std::function<void(core::Driver&)>& command,
                        const std::function<bool()>& is_over) {
  m_is_command_killed = false;
  CommandLoop own(loop, [&] { return m_is_command_killed || is_over(); });
  core::Driver driver(own, network.connector(k_command), m_progress);
  driver.connect(core::k_control_plane, {.server = k_control_plane});
  command(driver);
}

void World::stop(const std::string& process, Duration lasts) {
  log(process + " dies");
  ++m_processes.at(process).stops;
  after(0s, [this, process] { m_processes.at(process).driver = nullptr; });
  after(lasts, [this, process] {
    if (--m_processes.at(process).stops == 0) {
      log(process + " starts");
      start(process);
    }
  });
}

void World::end_noise() {
  log("the faults have ended");
  network.noise = {};
  m_crash = {};
}

void World::after(Duration delay, std::function<void()> action) {
  m_timers.push_back(loop.after(delay, std::move(action)));
}

void World::write(const std::string& server, const kubeio::Write& write) {
  apply({.server = server}, write);
}

std::optional<Network::Written> World::serve(const Network::Route& route,
                                             const kubeio::Write& write) {
  if (route.client == k_command) {
    auto result = apply(route, write);
    m_is_command_killed = random.percent(network.noise.crash);
    return m_is_command_killed ? std::nullopt : std::optional(std::move(result));
  }
  if (m_processes.at(route.client).stops > 0) {
    return std::nullopt;
  }
  auto result = apply(route, write);
  if (write.ref.type.kind == "Lease") {
    return result;
  }
  if (route.client.starts_with(process_under_test()) && m_crash.writes_left > 0 &&
      --m_crash.writes_left == 0) {
    stop(route.client, m_crash.lasts);
    return std::nullopt;
  }
  if (random.percent(network.noise.crash)) {
    stop(route.client, random.between(1s, 5s));
    return std::nullopt;
  }
  return result;
}

Network::Written World::apply(const Network::Route& route, const kubeio::Write& write) {
  core::MemoryServer& target = server(route.server);
  if (write.ref.type.kind == "Lease") {
    return target.write(write);
  }
  Change change{route.client, route.server, write.verb, write.ref, target.get(write.ref)};
  auto result = target.write(write);
  change.after = target.get(write.ref);
  const auto version = [](const std::optional<Object>& object) {
    return object ? object->meta().resource_version : "gone";
  };
  constexpr std::array k_verbs{"creates", "updates", "patches", "deletes"};
  log(fmt::format("{} {} {} on {}: {}", change.is_by_musterctl() ? route.client : "someone",
                  k_verbs.at(static_cast<std::size_t>(write.verb)), describe(write.ref),
                  route.server, result ? version(change.after) : result.error().reason));
  if (version(change.before) == version(change.after)) {
    return result;
  }
  if (m_trace != nullptr && change.after) {
    fmt::print(m_trace, "{:9} {}\n", "",
               write.ref.type.kind == "Event"
                   ? change.after->text("reason") + ": " + change.after->text("message")
                   : difference(change.before.value_or(Object()), *change.after));
  }
  on_change(change);
  return result;
}

void World::log(const std::string& line) {
  const std::int64_t millis = (loop.now() - m_began) / 1ms;
  m_hash = (m_hash ^ core::fnv1a(line)) * 1099511628211U + static_cast<std::uint64_t>(millis);
  if (m_trace != nullptr) {
    fmt::print(m_trace, "{:5}.{:03} {}\n", millis / 1000, millis % 1000, line);
  }
}

Names World::waits() const {
  Names lines;
  for (const auto& [name, process] : m_processes) {
    for (const auto& wait : process.driver ? process.driver->waits() : std::vector<core::Error>()) {
      lines.push_back(
          fmt::format("{} waits: {} {}: {}", name, wait.cluster, wait.object, wait.cause));
    }
  }
  return lines;
}

}  // namespace simulation
