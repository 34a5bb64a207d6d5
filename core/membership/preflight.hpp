#pragma once

#include <optional>
#include <vector>

#include "core/membership/cluster_registration.hpp"

// The checks before an attach or a detach. They only read, and add all that they find to the plan's
// failures, so that the user learns of everything at once.
namespace core {

/// One finding that lists every permission missing on the site.
void check_permissions(View& view, Plan& plan, const Site& site,
                       const std::vector<kubeio::Access>& wanted);

/// That the site answers, lets us make these objects, and has none of someone else's that would not
/// do. Gives its ID.
std::optional<std::string> check_site(View& view, Plan& plan, const Site& site,
                                      const std::vector<Need>& needs,
                                      std::vector<kubeio::Access> further = {});

/// That the member is not the control plane, and that neither its name nor its ID is another's. It
/// waits for a Cluster in the way that is being deleted. Without either ID it finds what it
/// can.
std::optional<Identity> check_identity(View& view, Plan& plan, const Enrolment& enrolment,
                                       const std::optional<std::string>& member_id,
                                       const std::optional<std::string>& hub_id);

/// A failed read of Karmada's objects, explained if it is because the server has no such API.
[[nodiscard]] Unknown explain_hub_failure(Unknown unknown);

}  // namespace core
