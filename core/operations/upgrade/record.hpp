#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/membership/agent_objects.hpp"

// The record of an upgrade that has not been verified yet, from which a rerun knows the image to
// roll back to. It is an annotation on the Cluster. On the agent's Deployment it could not be read
// once the member is cut off, and Kubernetes would copy it to a ReplicaSet for good.
namespace core {

inline constexpr const char* k_upgrade_annotation = "musterctl.karmada.io/upgrade";

struct UpgradeRecord {
  std::string previous;            ///< The image to roll back to.
  std::vector<std::string> tried;  ///< The images that runs have set since, the latest last.
  Time started;                    ///< When the latest of those runs began, by the server's clock.

  [[nodiscard]] bool has_tried(const std::string& image) const;
};

/// The Cluster's record. There is none if the agent has an image that the record does not name,
/// since someone else has then changed the agent.
[[nodiscard]] std::optional<UpgradeRecord> read_upgrade_record(const Object& cluster,
                                                               const Agent& agent);

/// The record that must be stored before the agent is given `image`.
[[nodiscard]] UpgradeRecord next_upgrade_record(const Cluster& cluster, const Agent& agent,
                                                const std::string& image, Time now);

[[nodiscard]] Plan store_upgrade_record(const Object& cluster, const UpgradeRecord& record);
/// Leaves a record alone that a concurrent run has stored for an image other than `image`.
[[nodiscard]] Plan remove_upgrade_record(View& view, const std::string& cluster,
                                         const std::string& image);

}  // namespace core
