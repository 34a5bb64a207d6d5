#include "tests/faults/fleet.hpp"

#include <fmt/core.h>

#include "kubeio/base/text.hpp"
#include "kubeio/yaml/yaml.hpp"

namespace faults {
namespace {

constexpr Duration k_quiet_period = 6s;
constexpr Duration k_max_run_time = 15min;

}  // namespace

Fleet::Cluster::Cluster(kubeio::Loop& loop, const std::string& name)
    : server(loop, name),
      controllers(server),
      kubeconfig(kubeconfig_for(server, server.administrator())) {}

Fleet::Fleet(std::vector<commands::Command> commands)
    : m_commands(std::move(commands)),
      m_host{m_loop, m_commands,
             [this](const std::string& url) -> ApiServer& {
               for (Cluster& cluster : m_clusters) {
                 if (cluster.server.url == url) {
                   return cluster.server;
                 }
               }
               throw Violation("there is no server at " + url);
             }},
      control_plane(add("karmada")),
      member1(add("member1")),
      member2(add("member2")) {
  run_or_throw("install-apis --kubeconfig @karmada");
  settle();
  start_core();
}

ApiServer& Fleet::add(const std::string& name) {
  Cluster& cluster = m_clusters.emplace_back(m_loop, name);
  cluster.server.on_write = [this, name](const User& user, const kubeio::Write& write,
                                         const ApiServer::Written& result) {
    const bool is_routine = write.ref.type == kinds::k_lease || write.ref.type == kinds::k_event;
    if (result && !is_routine && !write.server_dry_run) {
      m_last_change = m_loop.now();
    }
    if (m_is_traced && (!is_routine || write.verb != Verb::update)) {
      log(fmt::format("    {}: {} by {}: {} {}{}", name, verb_of(write), user.name,
                      describe(write.ref), write.subresource,
                      result ? "" : " fails: " + result.error().reason));
    }
  };
  if (m_clusters.size() > 1) {
    m_kubelets.emplace_back(m_host, cluster.server, cluster.controllers);
  }
  return cluster.server;
}

Program& Fleet::start(const std::string& line, FaultInjector injector) {
  log("$ musterctl " + line);
  Words words = kubeio::split(line, ' ');
  for (std::string& word : words) {
    for (const Cluster& cluster : m_clusters) {
      if (word == "@" + cluster.server.name) {
        word = cluster.kubeconfig.path();
      }
    }
  }
  return m_programs.emplace_back(m_host, words, std::move(injector));
}

void Fleet::await(const Program& program) {
  const Time limit = m_loop.now() + k_max_run_time;
  static_cast<void>(
      m_loop.run_until([&] { return program.process.has_ended() || m_loop.now() > limit; }));
  require(program.process.has_ended(), program.words.front() + " does not end");
}

const Program& Fleet::run(const std::string& line, FaultInjector injector) {
  Program& program = start(line, std::move(injector));
  await(program);
  if (m_is_traced) {
    log(fmt::format("exit {}{}", program.exit_code(),
                    program.process.is_killed() ? "" : "\n" + program.json()));
  }
  return program;
}

const Program& Fleet::run_or_throw(const std::string& line) {
  const Program& program = run(line);
  require(program.exit_code() == 0, program.words.front() + " fails: " + errors_of(program));
  return program;
}

void Fleet::create(ApiServer& server, const std::string& yaml) {
  const auto documents = kubeio::parse_yaml_documents(yaml);
  require(documents.has_value(), "a scenario's YAML cannot be read");
  for (const Json& body : *documents) {
    const auto type = server.type_of(body["kind"].text());
    require(type && server.create(*type, body), "cannot create a " + body["kind"].text());
  }
}

void Fleet::start_core(const std::string& flags, FaultInjector injector) {
  const std::string line =
      "reconcile --watch --kubeconfig @karmada --metrics-bind-address=0 "
      "--health-probe-bind-address=0";
  m_core = &start(flags.empty() ? line : line + " " + flags, std::move(injector));
  settle();
}

void Fleet::stop_core() {
  m_core->process.signal();
  await(*m_core);
}

void Fleet::settle() {
  const Time limit = m_loop.now() + k_max_run_time;
  m_last_change = m_loop.now();
  while (m_loop.now() < m_last_change + k_quiet_period) {
    require(m_loop.now() < limit, "the fleet does not come to rest");
    m_loop.run_for(m_last_change + k_quiet_period - m_loop.now());
  }
}

void Fleet::log(const std::string& line) const {
  if (m_is_traced) {
    const std::int64_t millis = (m_loop.now() - m_began) / 1ms;
    fmt::print("{:4}.{:03} {}\n", millis / 1000, millis % 1000, line);
  }
}

std::string errors_of(const Program& program) {
  Words errors;
  for (const Error& error : program.report.outcome.errors) {
    errors.push_back(fmt::format("{} {}: {}", error.cluster, error.object, error.cause));
  }
  return kubeio::join(errors, "; ");
}

}  // namespace faults
