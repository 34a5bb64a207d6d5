#pragma once

#include <string>

#include "core/api/work.hpp"
#include "core/helper/member_object.hpp"
#include "core/membership/cluster_registration.hpp"

// Taking a member's own objects under management in place, where a Work has their kind and name.
namespace core {

/// Marks the object as this Work's, which has its executor update it in place of refusing to.
[[nodiscard]] Step claim_for(const Site& member, const MemberObject& found, const Work& work);

/// For the preflight: refuses if another control plane still manages what would be adopted.
void check_adoption(View& view, Plan& plan, const Enrolment& enrolment, const Identity& identity);

/// For a member that is Ready: waits for the Works that are on their way to it, claims the objects
/// that they find there, and waits until those have been updated. A preview, in which no Work
/// arrives, names the objects instead.
[[nodiscard]] Stage adoption_stage(const Enrolment& enrolment, Duration limit);

}  // namespace core
