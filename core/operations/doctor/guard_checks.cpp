#include "core/api/names.hpp"
#include "core/election/leases.hpp"
#include "core/operations/doctor/checks.hpp"
#include "core/operations/guard/holds.hpp"

namespace core {
namespace {

/// The holder of the Lease, or an empty string if the Lease has expired or is missing.
std::string live_holder(const Snapshot& snapshot, const char* name) {
  const Object* lease = latest_lease(*snapshot.leases, name);
  return lease != nullptr && is_held_at(*lease, snapshot.now) ? lease->text("spec.holderIdentity")
                                                              : "";
}

}  // namespace

void check_guard_holds(const Snapshot& snapshot, const DoctorOptions& options, Findings& findings) {
  if (!snapshot.leases || !snapshot.bindings) {
    return;
  }
  const std::string manager = live_holder(snapshot, k_manager_lease);
  const bool is_core_leading =
      !manager.empty() && manager == live_holder(snapshot, k_scheduler_lease);
  if (is_core_leading || !live_holder(snapshot, k_guard_lease).empty()) {
    return;
  }
  for (const Binding& binding : *snapshot.bindings) {
    for (const GuardHold& hold : guard_holds_of(binding)) {
      if (!options.covers(hold.cluster)) {
        continue;
      }
      // A copy that is kept for its data would stay under a running guard too.
      Check check = checks::k_hold_without_guard;
      const Cluster* member = snapshot.cluster(hold.cluster);
      Hint remedy = "start guard again, or: " + hints::musterctl({"guard", "--release"});
      if (hold.is_lasting && member != nullptr && member->is_ready()) {
        check.severity = Severity::info;
        remedy = "to delete that copy, with any data in it: " + hold.release;
      }
      findings.push_back({check, hold.cluster, hold.object,
                          "Karmada never ends its hold, and no guard is running: " + hold.message,
                          remedy});
    }
  }
}

}  // namespace core
