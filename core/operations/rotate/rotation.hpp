#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "core/api/cluster.hpp"
#include "core/engine/driver/driver.hpp"
#include "core/membership/ownership.hpp"

// `rotate` replaces a member's credentials while the member stays attached: the ServiceAccount
// tokens that the control plane stores and, for a pull member, the agent's certificate. karmadactl
// has no counterpart.
namespace core {

struct RotationRequest {
  std::string name;
  Connection control_plane;
  /// An administrator's connection to the member. If it is empty, the credentials that the control
  /// plane stores are used.
  std::optional<Connection> member;

  // For a push member: the address, CA and proxy for the control plane to use from now on. Each is
  // empty unless its flag was given.
  std::string api_endpoint;
  std::string ca;
  std::optional<std::string> proxy_url;

  /// `--revoke-shared`: also recreate a ServiceAccount that something else may use.
  bool revokes_shared = false;
  std::optional<Duration> certificate_life;  ///< For a pull member.
  /// The command may rotate members of both sync modes, so a push member ignores
  /// `certificate_life`.
  bool is_one_of_several = false;

  /// How long to wait for the new credentials to be in use. Zero does not wait.
  Duration wait = 2min;
  /// Do not verify the new credentials. A dry run sets this, since no real server would accept the
  /// tokens and certificates that its in-memory API server issues.
  bool dry_run = false;

  [[nodiscard]] bool sets_route() const {
    return !api_endpoint.empty() || !ca.empty() || proxy_url;
  }
};

/// What a rotation has stored.
struct RotationResult {
  std::optional<SyncMode> mode;
  /// What was replaced: any of "token", "impersonatorToken", "ca", "endpoint" and "certificate".
  std::vector<std::string> renewed;
  std::optional<Time> expires;  ///< When the agent's new certificate expires.
};

/// The request, and what the preflight checks for both sync modes have found.
struct RotationSubject : RotationRequest {
  Cluster cluster;
  Attachment attachment;
  Endpoint endpoint;         ///< The member, whose ID has been verified.
  Duration phase_timeout{};  ///< The timeout of each phase, except those that `wait` limits.

  [[nodiscard]] Phase phase(std::string title, ReconcileFunc reconcile) const {
    return {.title = std::move(title), .reconcile = std::move(reconcile), .limit = phase_timeout};
  }
};

/// The job that creates new credentials, verifies them, stores them, and only then revokes the old
/// tokens. It updates `result` as it goes, so `result` must outlive the job. The driver must
/// already be connected to the control plane.
[[nodiscard]] Job rotation_job(const RotationRequest& request, RotationResult& result);

}  // namespace core
