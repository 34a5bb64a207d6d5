#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/api/work.hpp"
#include "core/works/work_for_binding.hpp"

// Reads the status of a Work.
namespace core {

inline constexpr const char* k_applied_condition = "Applied";
inline constexpr const char* k_conflict_message =
    "the object already exists on the member and is not managed by this Work; set the policy's "
    "conflictResolution to Overwrite to adopt it";

/// The `observedGeneration` of the Work's Applied condition. It is 0 if Karmada's controllers wrote
/// the status, because they do not set that field.
[[nodiscard]] std::int64_t applied_generation(const Object& work);

/// Whether every attempt to apply the Work has failed.
[[nodiscard]] bool has_never_been_applied(const Work& work);
/// Whether the member may have the Work's objects, for when the member cannot be asked. After any
/// failure but a conflict with someone else's object the answer is yes, since what failed can be
/// the update of an adopted object.
[[nodiscard]] bool may_be_applied(const Work& work);

/// The `status.manifestStatuses` entry of the Work's first manifest, or a JSON null.
[[nodiscard]] const Json& manifest_status(const Object& work);

/// A binding's Work in one cluster. The Work is not terminating.
struct ClusterWork {
  std::string cluster;
  Object work;
  bool is_current = false;  ///< The Work is up to date with the binding and the template.
  /// The Work is being applied to the member, so its status is expected soon.
  bool is_being_applied = false;
};

/// Whether the Work's status describes the current manifest. karmada-agent sets no
/// `observedGeneration`, so for its Works the answer comes from the template generation and the
/// available replicas in the collected status.
[[nodiscard]] bool is_status_current(const Object& work);

/// Whether the health of the template's member objects cannot be determined. That is so if the
/// kind's InterpretHealth script was removed, or if a custom resource has a status but no
/// interpreter for its health.
[[nodiscard]] Required<bool> has_unknown_health(View& view, const WorkInputs& inputs,
                                                const std::vector<ClusterWork>& cluster_works);

}  // namespace core
