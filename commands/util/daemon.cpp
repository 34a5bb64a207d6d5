#include "commands/util/daemon.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "commands/util/doctor_metrics.hpp"
#include "commands/util/wording.hpp"
#include "core/api/cluster.hpp"
#include "core/api/kinds.hpp"
#include "core/operations/guard/holds.hpp"
#include "kubeio/base/text.hpp"

namespace commands {
namespace {

constexpr const char* k_health_flag = "health-probe-bind-address";
constexpr const char* k_metrics_flag = "metrics-bind-address";
constexpr std::size_t k_waits_logged = 5;

std::string labels_of(const core::Step& step) {
  return metric_labels({{"cluster", step.endpoint.cluster}, {"verb", verb_name(step.write.verb)}});
}

std::string log_message(const std::string& cluster, const std::string& object,
                        const std::string& text, const std::string& next) {
  return message_about(cluster, object, text) + (next.empty() ? "" : " (" + next + ")");
}

std::string log_message(const Error& error, const kubeio::HintPrinter& hints) {
  return log_message(error.cluster, error.object, error.cause, hints.text(error.next));
}

}  // namespace

Daemon::Daemon(Context& context)
    : m_context(context), m_driver(context.loop, context.connect, *this) {}

Result<> Daemon::listen() {
  kubeio::Pages health{{"/healthz", [] { return kubeio::Page{.body = "ok\n"}; }},
                       {"/readyz", [this] { return readiness(); }}};
  kubeio::Pages metrics_pages{{"/metrics", [this] {
                                 m_is_diagnosis_due = m_diagnosed && is_leading() &&
                                                      m_context.loop.now() >= m_next_diagnosis;
                                 return metrics();
                               }}};
  if (m_context.args.text(k_health_flag) == m_context.args.text(k_metrics_flag)) {
    health.merge(metrics_pages);
    return listen_on(k_health_flag, health);
  }
  return listen_on(k_health_flag, health).and_then([&] {
    return listen_on(k_metrics_flag, metrics_pages);
  });
}

Result<> Daemon::listen_on(const std::string& flag, const kubeio::Pages& pages) {
  const std::string& address = m_context.args.text(flag);
  if (address == "0" || address.empty()) {
    return {};
  }
  auto server = m_context.serve_pages(address, pages);
  if (!server && server.error().reason == kubeio::k_address_in_use && !m_context.args.given(flag)) {
    log(address + " is taken, so a free port is used");
    server = m_context.serve_pages("127.0.0.1:0", pages);
  }
  if (!server) {
    server.error().next = fmt::format("set --{} to another address, or to 0 to disable it", flag);
    return fail(server.error());
  }
  std::vector<std::string> paths;
  for (const auto& [path, page] : pages) {
    paths.push_back(path);
  }
  log(fmt::format("serving {} on {}", kubeio::join(paths, ", "), server->address));
  m_servers.push_back(std::move(*server));
  return {};
}

void Daemon::export_held_evictions() {
  m_driver.start("held evictions", [this](core::View& view) {
    const auto held = core::count_held_evictions(view);
    m_lacks_bindings = held.is_unknown();
    if (held.is_unknown()) {
      m_held_evictions.reset();
      return core::Plan::awaiting(held.unknown());
    }
    m_held_evictions.emplace();
    for (const auto& [key, count] : *held) {
      (*m_held_evictions)[metric_labels({{"member_cluster", key.first}, {"reason", key.second}})] =
          count;
    }
    return core::Plan();
  });
}

void Daemon::export_diagnosis(const kubeio::Connection& control_plane) {
  if (m_context.args.duration("doctor-interval") > kubeio::Duration::zero()) {
    m_diagnosed = control_plane;
  }
}

bool Daemon::is_leading() const {
  return m_election && m_election->is_leader_at(m_context.loop.now());
}

bool Daemon::diagnose() {
  // The controllers keep running meanwhile, since the checks wait on the same event loop.
  const auto diagnosis = core::Doctor(m_context.loop, m_driver, m_context.connect, *this,
                                      {.control_plane = *m_diagnosed})
                             .diagnose();
  if (!diagnosis && diagnosis.error().kind == ErrorKind::interrupted) {
    return false;
  }
  if (!diagnosis) {
    log("doctor's checks have failed: " +
        log_message(diagnosis.error(), m_context.console.hints()));
  }
  m_doctor_metrics = doctor_metrics(diagnosis, m_context.loop.now());
  m_next_diagnosis = m_context.loop.now() + m_context.args.duration("doctor-interval");
  m_is_diagnosis_due = false;
  return true;
}

Report Daemon::run(const std::shared_ptr<core::LeaderElector>& election,
                   const kubeio::Query& clusters) {
  m_driver.start("readiness",
                 [this, clusters](core::View& view) { return observe(view, clusters); });
  m_election = election;
  bool was_leading = false;
  while (
      m_context.loop.run_until([&] { return is_leading() != was_leading || m_is_diagnosis_due; })) {
    if (is_leading() != was_leading) {
      was_leading = !was_leading;
      log(was_leading ? "leading"
                      : "no longer leading: writing nothing until the Leases are acquired again");
      m_doctor_metrics.clear();
      m_next_diagnosis = {};
    } else if (m_is_diagnosis_due && !diagnose()) {
      break;
    }
  }
  m_election = nullptr;
  m_not_ready_reason = "stopping";
  core::Job shutdown{"shutdown", {election->step_down()}};
  if (m_last_phase) {
    shutdown.phases.insert(shutdown.phases.begin(), m_last_phase());
  }
  static_cast<void>(m_driver.run(std::move(shutdown)));
  log("stopped");
  return {};
}

Report Daemon::ended_by(core::Outcome start) {
  const bool signalled =
      std::any_of(start.errors.begin(), start.errors.end(),
                  [](const Error& error) { return error.kind == ErrorKind::interrupted; });
  return signalled ? Report() : Report{.outcome = std::move(start)};
}

core::Plan Daemon::observe(core::View& view, const kubeio::Query& clusters) {
  const auto seen = view.list(core::k_control_plane, clusters, core::ReadMode::watch);
  m_ready_clusters.clear();
  if (!seen.is_present()) {
    m_not_ready_reason = "the control plane cannot be read";
    return core::Plan::awaiting(seen.unknown());
  }
  m_not_ready_reason.reset();
  for (const auto& object : *seen) {
    m_ready_clusters[metric_labels({{"member_cluster", object.name()}})] =
        core::read_cluster(object).is_ready() ? 1 : 0;
  }
  return {};
}

kubeio::Page Daemon::readiness() const {
  const std::string problem =
      m_not_ready_reason.value_or(m_lacks_bindings ? "the bindings cannot be read"
                                                   : m_write_health.problem(m_context.loop.now()));
  return problem.empty() ? kubeio::Page{.body = "ok\n"} : kubeio::Page{503, problem + "\n"};
}

kubeio::Page Daemon::metrics() const {
  return {
      .body =
          metric_family("musterctl_leader", "gauge", "Whether this replica is the leader.",
                        {{"", is_leading() ? 1 : 0}}) +
          metric_family(
              "musterctl_waits", "gauge",
              "Number of conditions that controllers are waiting for, including failing writes.",
              {{"", m_driver.waits().size()}}) +
          metric_family("musterctl_writes_total", "counter", "Number of successful writes.",
                        m_writes) +
          metric_family("musterctl_write_failures_total", "counter",
                        "Number of writes that failed and were retried.", m_failed_writes) +
          metric_family("musterctl_internal_errors_total", "counter",
                        "Number of reconciles that ended in an internal error.",
                        {{"", m_driver.internal_errors()}}) +
          metric_family("cluster_ready_state", "gauge", "Whether the Cluster is Ready.",
                        m_ready_clusters) +
          (m_held_evictions
               ? metric_family(
                     "musterctl_held_evictions", "gauge",
                     "Number of copies that are held on a cluster that they should leave.",
                     *m_held_evictions)
               : "") +
          m_doctor_metrics};
}

void Daemon::log(const std::string& line) {
  m_context.console.say(kubeio::format_time(m_context.loop.now()) + " " + line);
}

void Daemon::phase_started(const std::string& task, const std::string& title) {
  if (task != core::k_doctor_task) {
    log(title);
  }
}

void Daemon::step_done(const std::string& /*task*/, const core::Step& step) {
  ++m_writes[labels_of(step)];
  const auto& write = step.write;
  // Lease renewals would flood the log, and a Normal Event only repeats the reason of another
  // write.
  const bool is_routine =
      write.ref.type == core::kinds::k_lease ||
      (write.ref.type == core::kinds::k_event && write.body.text("type") == "Normal");
  if (is_routine) {
    return;
  }
  if (write.ref.type == core::kinds::k_event) {
    // An Event's own name is a UID.
    const core::ObjectRef about{{.kind = write.body.text("involvedObject.kind")},
                                write.body.text("involvedObject.namespace"),
                                write.body.text("involvedObject.name")};
    log(message_about(step.endpoint.cluster, describe(about), step.reason));
  } else {
    log(fmt::format("{}: {} {}{}: {}", step.endpoint.cluster, verb_name(write.verb),
                    describe(write.ref), write.subresource.empty() ? "" : " " + write.subresource,
                    step.reason));
  }
}

void Daemon::step_failed(const std::string& /*task*/, const core::Step& step, const Error& error) {
  ++m_failed_writes[labels_of(step)];
  log(fmt::format("will try again to {}: {}", verb_name(step.write.verb),
                  log_message(error, m_context.console.hints())));
}

void Daemon::write_finished(const core::Step& step, bool succeeded) {
  m_write_health.record(step, succeeded, m_context.loop.now());
}

void Daemon::waiting(const std::string& task, const std::vector<Error>& waits) {
  for (std::size_t i = 0; i < std::min(waits.size(), k_waits_logged); ++i) {
    log(fmt::format("{} waits: {}", task, log_message(waits[i], m_context.console.hints())));
  }
  if (waits.size() > k_waits_logged) {
    log(fmt::format("{} waits for {} more", task, waits.size() - k_waits_logged));
  }
}

void Daemon::noted(const std::string& /*task*/, const core::Note& note) {
  log(log_message(note.cluster, note.object, note.reason,
                  m_context.console.hints().text(note.next)));
}

}  // namespace commands
