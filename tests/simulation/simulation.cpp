#include "tests/simulation/simulation.hpp"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "core/api/kinds.hpp"
#include "tests/simulation/commands.hpp"
#include "tests/simulation/convergence.hpp"
#include "tests/simulation/removal_audit.hpp"

namespace simulation {
namespace {

namespace kinds = core::kinds;
using core::Verb;

/// The writes count as stopped after this long without one. No timer that leads to a write is as
/// long, in the core or in `MemberControllers`.
constexpr Duration k_quiet_period = 75s;
constexpr Duration k_convergence_timeout = 20min;
/// Many times the writes that any script needs. The limit soon stops controllers that undo each
/// other's writes.
constexpr int k_max_writes = 5000;
/// How long a user waits before running a command again.
constexpr Duration k_rerun_delay = 20s;
/// This long after the last incident, every member is Ready and every workload has started.
constexpr Duration k_recovery_time = 5min;

const char* violation_text(Guarantee guarantee) {
  constexpr std::array k_texts{"does not converge",  "breaks guarantee 1", "breaks guarantee 2",
                               "breaks guarantee 3", "breaks guarantee 4", "breaks guarantee 5",
                               "breaks guarantee 6", "breaks guarantee 7", "breaks guarantee 8",
                               "breaks guarantee 9", "loses data",         "splits an application",
                               "runs a Job again"};
  static_assert(k_texts.size() == static_cast<std::size_t>(Guarantee::finished_jobs) + 1);
  return k_texts.at(static_cast<std::size_t>(guarantee));
}

}  // namespace

Simulation::Simulation(Script script, std::FILE* trace)
    : world(std::move(script), trace),
      m_auditor(world),
      m_holds(world, m_auditor.history),
      m_members(world),
      m_apps(world.script.apps) {
  world.on_change = [this](const Change& change) { on_change(change); };
  m_members.add_unmanaged_objects();
  for (const Incident& incident : world.script.incidents) {
    m_last_incident = std::max(m_last_incident, world.loop.now() + incident.at + incident.lasts);
    world.after(incident.at, [this, &incident] { begin(incident); });
  }
}

void Simulation::run_for(Duration duration) {
  bool is_over = false;
  const auto timer = world.loop.after(duration, [&] { is_over = true; });
  while (world.loop.run_until([&] { return is_over || m_auditor.violation || !m_due.empty(); }) &&
         !is_over && !m_auditor.violation) {
    const Run run = m_due.front();
    m_due.pop_front();
    run_command(run);
    --m_queued;
  }
}

std::optional<Violation> Simulation::finish() {
  run_for(m_last_incident - world.loop.now());
  world.end_noise();
  if (world.script.is_karmada) {
    m_members.end_application_failures();
  }
  m_last_write = world.loop.now();
  const Time limit = world.loop.now() + k_convergence_timeout;
  while (!m_auditor.violation &&
         (m_queued > 0 || world.loop.now() < m_last_write + k_quiet_period)) {
    if (world.loop.now() > limit) {
      return Violation{Guarantee::convergence,
                       m_queued > 0 ? "a command never finishes" : "the writes never stop"};
    }
    run_for(std::max<Duration>(m_last_write + k_quiet_period - world.loop.now(), 1s));
  }
  for (const std::string& wait : world.waits()) {
    world.log(wait);
  }
  if (!m_auditor.violation) {
    m_auditor.report(check_convergence(world, m_auditor.history, m_apps));
    m_auditor.report(check_cancelled_evictions(m_auditor.history));
  }
  return m_auditor.violation;
}

void Simulation::on_change(const Change& change) {
  m_auditor.audit(change);
  if (world.script.is_karmada) {
    m_auditor.report(m_holds.audit(change));
  }
  m_last_write = world.loop.now();
  if (++m_writes > k_max_writes) {
    m_auditor.report(Violation{Guarantee::convergence, "the writes never stop"});
  }
  m_members.on_change(change);
}

void Simulation::begin(const Incident& incident) {
  if (incident.action == Action::drain || incident.action == Action::detach) {
    queue({&incident}, 0s);
    return;
  }
  world.log("* " + describe(incident));
  if (incident.action >= Action::make_copy_unhealthy) {
    apply_incident(incident);
    return;
  }
  set_fault(incident, true);
  world.after(incident.lasts, [this, &incident] {
    world.log("* end of " + describe(incident));
    set_fault(incident, false);
  });
}

void Simulation::queue(Run run, Duration delay) {
  ++m_queued;
  world.after(delay, [this, run] { m_due.push_back(run); });
}

void Simulation::run_command(const Run& run) {
  const Incident& incident = *run.incident;
  const auto& members = world.script.members;
  const Member& member = *std::find_if(members.begin(), members.end(), [&](const Member& one) {
    return one.name == incident.server;
  });
  const bool is_detach = incident.action == Action::detach;
  const auto is_terminating_or_gone = [&] {
    return m_auditor.history.clusters.at(member.name).is_terminating_or_gone;
  };
  if (!is_detach && is_terminating_or_gone()) {
    return;
  }
  world.log((run.cancels ? "* cancel of " : "* ") + describe(incident));
  m_auditor.begin_command(incident);
  core::Outcome outcome;
  world.run_command(
      [&](core::Driver& driver) {
        outcome = is_detach     ? detach(driver, incident, member)
                  : run.cancels ? cancel_drain(driver, incident)
                                : drain(driver, incident);
      },
      [this] { return m_auditor.violation.has_value(); });
  for (const core::Error& error : outcome.errors) {
    world.log(fmt::format("the command fails: {}: {}", error.object, error.cause));
  }
  if (!is_detach && !run.cancels) {
    queue({&incident, true}, incident.number * 1s);
  } else if (!outcome.errors.empty()) {
    rerun_after_failure(run, outcome.errors.front());
  }
}

void Simulation::rerun_after_failure(Run run, const core::Error& error) {
  const Incident& incident = *run.incident;
  // Long after the faults, an object that `drain --cancel` still reports should have a reason to
  // stay. `finish` checks that, so the command is not run again.
  if (run.cancels && world.loop.now() > m_last_incident + k_recovery_time) {
    return;
  }
  if (!run.cancels && error.kind == core::ErrorKind::refused) {
    if (!m_auditor.is_detaching(incident.server)) {
      return;
    }
    // A volume has appeared since the detach began, and the user wants to finish the detach.
    Incident& amended = m_amended.emplace_back(incident);
    amended.deletes_volumes = !incident.keeps_workloads;
    run.incident = &amended;
  }
  queue(run, k_rerun_delay);
}

void Simulation::set_fault(const Incident& incident, bool on) {
  const std::string& server = incident.server;
  switch (incident.action) {
    case Action::partition:
      world.network.set(Action::partition, {agent_of(server), k_control_plane}, on);
      for (const char* client : {k_core, k_second_core, k_guard, k_second_guard, k_command}) {
        world.network.set(Action::partition, {client, server}, on);
      }
      break;
    case Action::server_down:
      world.network.set(Action::partition, {.server = server}, on);
      break;
    case Action::core_cut_off:
      world.network.set(Action::partition, {world.process_under_test(), k_control_plane}, on);
      break;
    case Action::agent_down:
      if (on) {
        world.stop(agent_of(server), incident.lasts);
      }
      break;
    case Action::core_crash:
      if (on) {
        world.crash_core_after(incident.number, std::min<Duration>(incident.lasts, 30s));
      }
      break;
    case Action::slow_watch:
    case Action::lost_writes:
      world.network.set(incident.action, {.server = server, .kind = incident.kind}, on);
      break;
    case Action::taint:
      if (const auto cluster = world.control_plane().get({kinds::k_cluster, "", server})) {
        world.write(k_control_plane,
                    {Verb::patch, cluster->ref(kinds::k_cluster), "", taint_patch(*cluster, on)});
      }
      break;
    default:
      world.network.set(incident.action, {.server = server}, on);
  }
}

void Simulation::put(const ResourceType& type, const Object& object) {
  const ObjectRef ref = object.ref(type);
  world.write(k_control_plane,
              {world.control_plane().get(ref) ? Verb::patch : Verb::create, ref, "", object});
}

void Simulation::put_policies(const App& app) {
  put(kinds::k_policy, policy_of(app));
  if (app.definition) {
    put(kinds::k_cluster_policy, definition_policy_of(app));
  }
}

void Simulation::create(const App& app) {
  if (app.kind == Kind::database) {
    put(kinds::k_crd, template_of(app, definition_of(app)));
    put(kinds::k_customization, customization_of(app));
  }
  if (!app.zero_replicas_on.empty() || !app.overridden_on.empty()) {
    put(kinds::k_override, override_policy_of(app));
  }
  put_policies(app);
  for (const Part& part : parts_of(app)) {
    world.write(k_control_plane, {Verb::create, part.ref, "", template_of(app, part)});
  }
}

void Simulation::apply_incident(const Incident& incident) {
  App& app = *std::find_if(m_apps.begin(), m_apps.end(),
                           [&](const App& one) { return one.name == incident.app; });
  const ObjectRef ref = workload_ref(app);
  switch (incident.action) {
    case Action::make_copy_unhealthy:
      m_members.set_health(app, incident.server, false);
      world.after(incident.lasts,
                  [this, &app, &incident] { m_members.set_health(app, incident.server, true); });
      break;
    case Action::edit_copy:
      world.write(incident.server, {Verb::patch, ref, "", revision_patch(app, "tampered")});
      break;
    case Action::delete_copy:
      world.write(incident.server, {Verb::remove, ref});
      break;
    case Action::create:
      create(app);
      break;
    case Action::edit:
      world.write(k_control_plane,
                  {Verb::patch, ref, "", revision_patch(app, std::to_string(++m_revisions))});
      break;
    case Action::scale:
      if (app.has_replicas()) {
        app.replicas = incident.number;
        world.write(k_control_plane,
                    {Verb::patch, ref, "", template_of(app, parts_of(app).back())});
      }
      break;
    case Action::retarget:
      app.clusters = incident.clusters;
      put_policies(app);
      break;
    case Action::override:
      app.zero_replicas_on = incident.clusters;
      put(kinds::k_override, override_policy_of(app));
      break;
    case Action::drop_customization:
      world.write(k_control_plane, {Verb::remove, {kinds::k_customization, "", app.name}});
      world.after(incident.lasts,
                  [this, &app] { put(kinds::k_customization, customization_of(app)); });
      break;
    case Action::add_unsupported_field:
      world.write(k_control_plane,
                  {Verb::patch, binding_of(ref), "", unsupported_field_patch(true)});
      world.after(incident.lasts, [this, ref] {
        world.write(k_control_plane,
                    {Verb::patch, binding_of(ref), "", unsupported_field_patch(false)});
      });
      break;
    default:
      world.write(
          k_control_plane,
          {Verb::remove, incident.action == Action::delete_binding ? binding_of(ref) : ref});
  }
}

std::string describe(const Violation& violation, std::uint64_t seed, bool has_guard) {
  return fmt::format("seed {} {}: {}\n  replay it with: ./dev simulate {}--replay {}", seed,
                     violation_text(violation.guarantee), violation.what,
                     has_guard ? "--guard " : "", seed);
}

}  // namespace simulation
