#pragma once

#include <optional>
#include <string>

#include "core/api/binding.hpp"
#include "core/engine/plan/plan.hpp"

// A Job that has completed or failed is never started again, and needs nothing that stays for it.
namespace core::removal {

/// Of a template or of a member's object. False for any other kind, as are those below.
[[nodiscard]] bool is_finished_job(const Object& object);
/// Whether the Work reports that its Job has finished.
[[nodiscard]] bool has_finished_job(const Object& work);
/// Whether the binding reports that its Job, or that cluster's part of it, has finished.
[[nodiscard]] bool has_finished_on(const Binding& binding, const std::string& cluster);

/// Before the cluster is taken from the binding: suspends the binding's scheduling if its Job has
/// finished there, since Karmada's scheduler would give the Job to another cluster.
[[nodiscard]] std::optional<Step> stop_rescheduling(const Binding& binding,
                                                    const std::string& cluster);

}  // namespace core::removal
