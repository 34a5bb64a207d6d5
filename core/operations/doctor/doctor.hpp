#pragma once

#include "core/engine/driver/driver.hpp"
#include "core/operations/doctor/snapshot.hpp"

// The entry point of `doctor`: runs every check on the control plane and the members, and applies
// the automatic fixes. karmadactl has no counterpart.
namespace core {

/// The findings of one run of the checks, and how many objects were checked.
struct Diagnosis {
  Findings findings;  ///< Sorted so that the remedies are safe to apply from first to last.
  /// The member that `--cluster-kubeconfig` is for. Empty if the kubeconfig has turned out to point
  /// to a different cluster.
  std::string given_member;
  std::size_t clusters = 0;
  std::size_t works = 0;
  std::size_t bindings = 0;
};

/// Runs the checks and the fixes of `doctor`.
class Doctor {
 public:
  Doctor(kubeio::Loop& loop, kubeio::Connector connector, Progress& progress,
         DoctorOptions options);

  /// Runs the checks, and writes nothing. If a finding may be transient, the checks run again after
  /// a pause, and that finding is reported only if both runs saw a problem with its object.
  ///
  /// Fails if the Clusters cannot be listed, or if a check has an internal error. Also fails if
  /// `DoctorOptions::name` matches neither a Cluster nor any leftover, unless an earlier call found
  /// one, which a fix may have deleted since.
  [[nodiscard]] Result<Diagnosis> diagnose();
  /// Applies the findings' automatic fixes in order. A fix that fails does not stop the others.
  [[nodiscard]] Outcome apply_fixes(const Findings& findings);

 private:
  /// The findings of each member that has been inspected, by the member's name.
  using FindingsByMember = std::map<std::string, Findings>;

  /// Runs every check once. Members that are already in `inspected` are not inspected again.
  [[nodiscard]] Result<Diagnosis> run_checks(FindingsByMember& inspected);
  [[nodiscard]] Result<> inspect_members(const Snapshot& snapshot, FindingsByMember& inspected);

  kubeio::Loop& m_loop;
  kubeio::Connector m_connector;
  Progress& m_progress;
  DoctorOptions m_options;
  Driver m_driver;
  bool m_knows_name = false;
};

}  // namespace core
