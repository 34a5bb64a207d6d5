#pragma once

#include "core/api/work.hpp"
#include "core/helper/member_object.hpp"
#include "core/membership/cluster_registration.hpp"

// `--adopt` for `join` and `register`. An object that is already on the member, and has the kind
// and name of a Work's manifest, becomes managed by that Work without being recreated.
namespace core {

/// Puts Karmada's managed label and the Work's name and namespace on the member object. The
/// execution controller then updates the object, instead of reporting a conflict.
[[nodiscard]] Step claim_for_work(const Endpoint& member, const MemberObject& found,
                                  const Work& work);

/// A preflight check: refuses the attach if another control plane still manages an object that
/// would be adopted. It checks nothing if the Cluster exists already.
void check_adoption(View& view, Plan& plan, const ClusterRegisterOptions& options,
                    const MemberIdentity& identity);

/// The phase that follows once the member is Ready. It waits for the member's Works to be created,
/// claims the existing objects that they name, and waits until each Work has been applied. A
/// warning then names the claimed objects. A dry run creates no Works, so it lists the objects that
/// would be adopted instead.
[[nodiscard]] Phase adoption_phase(const ClusterRegisterOptions& options, Duration limit);

}  // namespace core
