#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "commands/util/command.hpp"
#include "commands/util/metrics.hpp"
#include "core/election/leader_election.hpp"
#include "core/engine/driver/write_health.hpp"
#include "kubeio/os/http_server.hpp"

// The long-running process of `reconcile --watch`, `agent` and `guard`. Karmada's components get
// the same functions from controller-runtime's manager.
namespace commands {

/// Runs controllers with a log on stderr, health and metrics endpoints, and a graceful shutdown on
/// SIGTERM or SIGINT.
class Daemon final : public core::Progress {
 public:
  explicit Daemon(Context& context);

  [[nodiscard]] core::Driver& driver() { return m_driver; }

  /// Starts the health and metrics servers. If a default address is in use, a free port is used
  /// instead. An address that the user gave must be free.
  [[nodiscard]] Result<> listen();
  /// Adds the held evictions of every binding to the metrics. Call it before `run`.
  void export_held_evictions();
  /// Adds doctor's findings and the credentials' expiries to the leader's metrics. The checks run
  /// again after `--doctor-interval`, but only if the metrics have been read since. Call it before
  /// `run`.
  void export_diagnosis(const kubeio::Connection& control_plane);
  /// Adds a phase to the shutdown. It runs before the Leases are released.
  void before_stepping_down(std::function<core::Phase()> phase) { m_last_phase = std::move(phase); }
  void log(const std::string& line);
  /// Runs until a signal arrives, and then releases the leader election Leases. The metrics show
  /// the readiness of the Clusters that match `clusters`, and `/readyz` fails while they cannot be
  /// read.
  [[nodiscard]] Report run(const std::shared_ptr<core::LeaderElector>& election,
                           const kubeio::Query& clusters);
  /// Returns the report for a startup that did not finish. A signal is the normal way to stop the
  /// process, so an interrupted startup counts as success.
  [[nodiscard]] static Report ended_by(core::Outcome start);

  void phase_started(const std::string& task, const std::string& title) override;
  void step_done(const std::string& task, const core::Step& step) override;
  void step_failed(const std::string& task, const core::Step& step, const Error& error) override;
  void write_finished(const core::Step& step, bool succeeded) override;
  void waiting(const std::string& task, const std::vector<Error>& waits) override;
  void noted(const std::string& task, const core::Note& note) override;

 private:
  [[nodiscard]] Result<> listen_on(const std::string& flag, const kubeio::Pages& pages);
  [[nodiscard]] kubeio::Page readiness() const;
  [[nodiscard]] kubeio::Page metrics() const;
  [[nodiscard]] bool is_leading() const;
  /// Returns false if a signal has arrived.
  [[nodiscard]] bool diagnose();
  [[nodiscard]] core::Plan observe(core::View& view, const kubeio::Query& clusters);

  Context& m_context;
  core::WriteHealth m_write_health;
  std::shared_ptr<core::LeaderElector> m_election;  ///< Set while `run` takes part in the election.
  std::optional<kubeio::Connection> m_diagnosed;    ///< Set by `export_diagnosis`.
  std::function<core::Phase()> m_last_phase;
  kubeio::Time m_next_diagnosis;
  bool m_is_diagnosis_due = false;
  std::string m_doctor_metrics;
  /// Why `/readyz` fails, apart from failing writes.
  std::optional<std::string> m_not_ready_reason = "starting";
  bool m_lacks_bindings = false;  ///< `export_held_evictions` cannot list the bindings.
  Samples m_writes;
  Samples m_failed_writes;
  Samples m_ready_clusters;
  std::optional<Samples> m_held_evictions;
  core::Driver m_driver;
  std::vector<kubeio::PageServer> m_servers;
};

}  // namespace commands
