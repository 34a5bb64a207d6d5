#pragma once

#include "core/membership/cluster_registration.hpp"

namespace core {

/// Tries a push member's token as the control plane will use it, and sets `trusts_system_roots` if
/// only those verify the endpoint. The plan is settled once the member has accepted the token, or
/// once an endpoint that is meant for the control plane has proved to be of no use from here.
[[nodiscard]] Plan check_member_token(View& view, Enrolment& enrolment, Duration patience);

}  // namespace core
