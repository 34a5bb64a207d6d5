#pragma once

#include "core/engine/driver/driver.hpp"
#include "core/operations/doctor/snapshot.hpp"

namespace core {

struct Diagnosis {
  Findings findings;  ///< In an order that is safe to follow.
  /// The member that the user's own kubeconfig stands for. Empty if it leads to another cluster.
  std::string given_member;
  std::size_t clusters = 0;
  std::size_t works = 0;
  std::size_t bindings = 0;
};

/// Runs `doctor`'s checks and mends.
class Examination {
 public:
  Examination(kubeio::Loop& loop, kubeio::Connector connector, Progress& progress,
              DoctorOptions options);

  /// Only reads. It fails without the Clusters, and for a name of which there is no trace, unless
  /// an earlier diagnosis has found one.
  [[nodiscard]] Result<Diagnosis> diagnose();
  /// Carries out the findings' fixes. One that fails stops no other.
  [[nodiscard]] Outcome mend(const Findings& findings);

 private:
  using Visited = std::map<std::string, Findings>;

  /// Members that are in `visited` are not visited again.
  [[nodiscard]] Result<Diagnosis> look(Visited& visited);
  [[nodiscard]] Result<> visit_members(const Census& census, Visited& visited);

  kubeio::Loop& m_loop;
  kubeio::Connector m_connector;
  Progress& m_progress;
  DoctorOptions m_options;
  Driver m_driver;
  bool m_knows_name = false;
};

}  // namespace core
