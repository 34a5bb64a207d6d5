#pragma once

#include <string>
#include <vector>

#include "core/execution/binding_draft.hpp"

namespace core {

/// How `appliedMessage` starts for a cluster whose Work cannot be written.
inline constexpr const char* k_work_refused = "its Work cannot be written: ";

/// That message, or an empty string.
[[nodiscard]] std::string work_refusal(const Binding& binding, const std::string& cluster);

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

/// Writes the binding's `aggregatedStatus` and `FullyApplied`, and then the template's status.
/// While Works are changing or reports are due it holds back a little, to say it all in one write.
/// `refusals` has an `appliedMessage` for each cluster whose Work cannot be written.
[[nodiscard]] Plan gather_status(View& view, const Sources& sources,
                                 const std::vector<Placed>& placed, const StringMap& refusals,
                                 bool is_changing, const Guards& guards);

}  // namespace core
