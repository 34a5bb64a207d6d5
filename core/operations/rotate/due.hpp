#pragma once

#include <vector>

#include "core/membership/credential_expiry.hpp"
#include "core/operations/rotate/rotation.hpp"

// `rotate --expiring`: decides whether a member is due, and checks afterwards that the rotation has
// renewed what was due.
namespace core {

struct DueCredentials {
  std::optional<SyncMode> mode;
  /// The credentials that have expired, or expire within the period.
  std::vector<MemberCredential> expiring;
  /// An earlier rotation was interrupted. The new credentials may be stored, but not yet in use.
  bool is_unfinished = false;

  [[nodiscard]] bool is_due() const { return is_unfinished || !expiring.empty(); }
};

/// Fills in `due`, which must outlive the phase. The phase fails if the member is not known to be
/// due and some expiry cannot be read. A member that is being detached is never due.
[[nodiscard]] Phase find_due_phase(const RotationRequest& request, Duration period,
                                   DueCredentials& due);

/// Fails for each credential in `due` that still has the same expiry, as a CA does until its owner
/// has replaced it. Run this after the rotation.
[[nodiscard]] Phase check_renewed_phase(const RotationRequest& request, const DueCredentials& due);

}  // namespace core
