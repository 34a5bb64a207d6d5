#pragma once

#include <optional>
#include <string>

#include "core/operations/rescue/classify.hpp"
#include "core/removal/assessor.hpp"

namespace core {

/// What a binding's own placement says about a member that it has left, or is leaving.
struct Readmission {
  RescueVerdict verdict = RescueVerdict::unwanted;
  std::string reason;
  Plan plan;  ///< The next write that puts the member back, holds the copy or ends the hold.
  bool is_held = false;
  bool gives_up_replacement = false;
};

/// The removal rule's view of the member, on which what `rescue` would put back counts as staying.
[[nodiscard]] removal::Assessor rescue_assessor(View& view, const Fleet& fleet,
                                                const Cluster& member);

/// `work` is the binding's Work on the member, if there is one. Never absent.
[[nodiscard]] Observed<Readmission> judge_readmission(View& view, const Fleet& fleet,
                                                      const Cluster& member, const Binding& binding,
                                                      const std::optional<Object>& work,
                                                      const RescueOptions& options,
                                                      removal::Assessor& assessor);

/// For a dependency of a parent that is not put back, and has that ruling. Never absent.
[[nodiscard]] Observed<Readmission> hold_or_release_dependency(View& view, const Cluster& member,
                                                               const Binding& binding,
                                                               Readmission parent,
                                                               removal::Assessor& assessor);

}  // namespace core
