#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/api/cluster.hpp"
#include "core/engine/driver/driver.hpp"
#include "core/membership/ownership.hpp"

namespace core {

struct RotationRequest {
  std::string name;
  Connection hub;
  /// An administrator's. Without it, the credentials that the control plane stores are used.
  std::optional<Connection> member;

  // For a push member: what the control plane is to use, in place of what it has.
  std::string endpoint;
  std::string ca;
  std::optional<std::string> proxy_url;

  bool revokes_shared = false;
  std::optional<Duration> certificate_life;  ///< For a pull member.

  Duration wait = 2min;  ///< For the new credentials to be in use. Zero does not wait.
  /// For a copy in memory, whose tokens and certificates no server would accept.
  bool skips_proof = false;
};

/// What a rotation has stored.
struct RotationResult {
  std::optional<SyncMode> mode;
  /// Of `token`, `impersonatorToken`, `ca`, `endpoint` and `certificate`.
  std::vector<std::string> renewed;
  std::optional<Time> expires;  ///< The agent's new certificate.
};

/// What the checks that both modes share have found.
struct RotationSubject : RotationRequest {
  Cluster cluster;
  Attachment attachment;
  Site site;            ///< The member, which has proved to be this cluster.
  Duration patience{};  ///< For each stage but the last.
};

/// Makes new credentials, proves them, stores them, and only then revokes the old. It keeps the
/// result up to date, which must outlive it. The control plane must be connected.
[[nodiscard]] Job rotation_job(const RotationRequest& request, RotationResult& result);

}  // namespace core
