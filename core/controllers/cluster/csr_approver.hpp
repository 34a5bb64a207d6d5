#pragma once

#include "core/engine/cache/view.hpp"
#include "core/engine/plan/plan.hpp"
#include "kubeio/pki/pki.hpp"

namespace core {

/// Whether a certificate with this subject is an agent's, and nothing more.
[[nodiscard]] bool is_agent_subject(const kubeio::Subject& subject);

/// Approves a request for an agent's client certificate, if whoever made it may create
/// `certificatesigningrequests/clusteragent`, or `/selfclusteragent` for a certificate in its own
/// name. Any other request is left for someone else to judge.
[[nodiscard]] Plan decide_approval(View& view, const ObjectRef& request);

}  // namespace core
