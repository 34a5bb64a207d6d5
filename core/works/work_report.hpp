#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/api/work.hpp"
#include "core/works/work_for_binding.hpp"

// Reading the status of a Work.
namespace core {

inline constexpr const char* k_applied_condition = "Applied";
inline constexpr const char* k_conflict_message =
    "the object already exists on the member and is not managed by this Work; set the policy's "
    "conflictResolution to Overwrite to adopt it";

/// The generation of the Work that its status is about, or 0 where Karmada wrote that status.
[[nodiscard]] std::int64_t applied_generation(const Object& work);

/// Whether the Work is not applied because the member has someone else's object of that name.
[[nodiscard]] bool reports_conflict(const Work& work);
/// Whether the member may have the Work's objects, for when the member cannot be asked. After any
/// failure but a conflict it may: what failed can be the update of an adopted object.
[[nodiscard]] bool may_be_applied(const Work& work);

/// The status entry of the Work's first manifest, or null.
[[nodiscard]] const Json& manifest_status(const Object& work);

/// A binding's live Work.
struct Placed {
  std::string cluster;
  Object work;
  bool is_current = false;  ///< It is what the binding and the template call for.
  bool is_live = false;     ///< It is being carried out, so that a report on it will soon come.
};

/// Whether the Work's status is about its manifest as it now is. Karmada's own agent does not say,
/// so the generation and the replicas in its report have to.
[[nodiscard]] bool is_report_current(const Object& work);

/// A custom resource that has a status, and no rule to read it by, may be in any state.
[[nodiscard]] Observed<bool> hides_health(View& view, const Sources& sources,
                                          const std::vector<Placed>& placed);

}  // namespace core
