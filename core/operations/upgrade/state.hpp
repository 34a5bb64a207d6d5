#pragma once

#include <optional>
#include <set>
#include <string>

#include "core/engine/driver/driver.hpp"
#include "core/membership/agent_objects.hpp"

// The options of `upgrade`, and how far each member has got. karmadactl has no counterpart.
namespace core {

struct UpgradeRequest {
  std::string image;
  Connection control_plane;
  Duration wait{};       ///< How long each new agent may take to prove that it works.
  Duration min_ready{};  ///< How long each new agent must keep its Lease.
  std::size_t batch_size = 1;
  bool skips_unreachable = false;
  bool dry_run = false;  ///< Wait for no agent, since none starts on the overlay.
};

enum class UpgradeResult {
  not_started,
  skipped,
  unchanged,
  upgraded,
  stopped,  ///< The Deployment has the image, and no replica with which to verify it.
  rolled_back,
  failed,
};

struct MemberUpgrade {
  std::string name;
  bool is_named = false;  ///< The user has named the member, and not selected it.
  /// The member's context in the user's kubeconfig, or why that context cannot be loaded.
  std::optional<Result<Connection>> kubeconfig;

  // What the preflight has found.
  Endpoint endpoint;
  std::optional<Agent> agent;
  /// The requested image, as the member's admission control stores it.
  std::string image;
  std::string previous_image;
  bool is_ready = false;
  bool has_record = false;  ///< An earlier run has left the upgrade unfinished.

  std::string old_holder;  ///< See `AgentCheck::old_holder`.
  /// The images that the Deployment may have, and that are not verified: the new one, and one that
  /// an unfinished run has set. Only these are rolled back.
  std::set<std::string> unverified;
  bool has_previous_image_again = false;

  UpgradeResult result = UpgradeResult::not_started;
  Outcome outcome;
};

}  // namespace core
