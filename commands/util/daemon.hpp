#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "commands/util/command.hpp"
#include "core/election/leader_election.hpp"
#include "core/engine/driver/write_health.hpp"
#include "kubeio/os/http_server.hpp"

namespace commands {

/// What `reconcile --watch` and `agent` have around their controllers: a log on stderr, health and
/// metrics over HTTP, and a clean end on SIGTERM.
class Service final : public core::Progress {
 public:
  explicit Service(Context& context);

  [[nodiscard]] core::Driver& driver() { return m_driver; }

  /// Opens the two addresses. A default one that is taken gives way to a free port.
  [[nodiscard]] Result<> listen();
  /// Runs until a signal comes, and then releases the Leases. The Clusters of the query are shown
  /// in the metrics, and `/readyz` says whether they can be read.
  [[nodiscard]] Report run(const std::shared_ptr<core::Election>& election,
                           const kubeio::Query& clusters);
  /// The report of a start that did not succeed. A signal is the way to stop, and so no failure.
  [[nodiscard]] static Report ended_by(core::Outcome start);

  void stage_started(const std::string& task, const std::string& title) override;
  void step_done(const std::string& task, const core::Step& step) override;
  void step_failed(const std::string& task, const core::Step& step, const Error& error) override;
  void write_answered(const core::Step& step, bool succeeded) override;
  void waiting(const std::string& task, const std::vector<Error>& waits) override;
  void noted(const std::string& task, const core::Note& note) override;

 private:
  void log(const std::string& line);
  [[nodiscard]] Result<> listen_on(const std::string& flag, const kubeio::Pages& pages);
  [[nodiscard]] kubeio::Page readiness() const;
  [[nodiscard]] kubeio::Page metrics() const;
  [[nodiscard]] core::Plan observe(core::View& view, const kubeio::Query& clusters);

  Context& m_context;
  core::WriteHealth m_write_health;
  bool m_leading = false;
  std::optional<std::string> m_unready = "starting";
  /// Each by its Prometheus labels.
  std::map<std::string, std::uint64_t> m_writes;
  std::map<std::string, std::uint64_t> m_failed_writes;
  std::map<std::string, std::uint64_t> m_ready_clusters;
  core::Driver m_driver;
  std::vector<kubeio::PageServer> m_servers;
};

}  // namespace commands
