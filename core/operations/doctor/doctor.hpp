#pragma once

#include "core/engine/driver/driver.hpp"
#include "core/operations/doctor/member_checks.hpp"
#include "core/operations/doctor/snapshot.hpp"

// The entry point of `doctor`: runs every check on the control plane and the members, and applies
// the automatic fixes. karmadactl has no counterpart.
namespace core {

/// The name under which `Progress` hears of the checks.
inline constexpr const char* k_doctor_task = "doctor";

/// The findings of one run of the checks, and how many objects were checked.
struct Diagnosis {
  Findings findings;  ///< Sorted so that the remedies are safe to apply from first to last.
  Expiries expiries;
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
  /// `driver` reads the control plane, so a process that runs controllers lists nothing a second
  /// time. `connector` reaches the members.
  Doctor(kubeio::Loop& loop, Driver& driver, kubeio::Connector connector, Progress& progress,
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
  /// The members that have been inspected, by name.
  using ReportsByMember = std::map<std::string, MemberReport>;

  /// Runs every check once. Members that are already in `inspected` are not inspected again.
  [[nodiscard]] Result<Diagnosis> run_checks(ReportsByMember& inspected);
  [[nodiscard]] Result<> inspect_members(const Snapshot& snapshot, ReportsByMember& inspected);

  kubeio::Loop& m_loop;
  kubeio::Connector m_connector;
  Progress& m_progress;
  DoctorOptions m_options;
  Driver& m_driver;
  bool m_knows_name = false;
};

}  // namespace core
