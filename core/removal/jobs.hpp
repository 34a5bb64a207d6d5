#pragma once

#include <optional>
#include <string>

#include "core/api/binding.hpp"
#include "core/engine/cache/view.hpp"
#include "core/engine/plan/plan.hpp"

// Recognises Jobs that have completed or failed. Such a Job must never be started again on another
// cluster, and no other object is kept on a member for its sake.
namespace core::removal {

/// Takes a template or a member object. This and the next two functions return false for any kind
/// other than Job.
[[nodiscard]] bool is_finished_job(const Object& object);
/// Whether the Work reports that its Job has finished.
[[nodiscard]] bool has_finished_job(const Object& work);
/// Whether the binding's aggregated status shows that the Job has finished on that cluster.
[[nodiscard]] bool has_finished_on(const Binding& binding, const std::string& cluster);

/// Whether the control plane's ResourceBindings have the field `spec.suspension.scheduling`, which
/// Karmada 1.12 lacks. If the user may not read the CRD, the field is assumed to exist.
[[nodiscard]] Required<bool> can_suspend_scheduling(View& view);

/// The step that suspends the binding's scheduling if its Job has finished on the cluster. Send it
/// before the cluster is removed from the binding, or Karmada's scheduler will start the Job again
/// on another cluster.
[[nodiscard]] std::optional<Step> stop_rescheduling(const Binding& binding,
                                                    const std::string& cluster);

}  // namespace core::removal
