#pragma once

#include "core/operations/upgrade/state.hpp"

// The checks that every member passes before `upgrade` changes any of them.
namespace core {

/// Reaches the member, finds its agent, and has the member try the new image in a server-side dry
/// run. Sets `member.result` if there is nothing to do. Both arguments must outlive the job.
[[nodiscard]] Job upgrade_preflight_job(const UpgradeRequest& request, MemberUpgrade& member);

/// The agent's image in the answer to this phase's last write to the Deployment, if that write has
/// succeeded. Like `View::last_write_result`, it must be called in every reconcile.
[[nodiscard]] std::optional<std::string> admitted_image(View& view, const Endpoint& member,
                                                        const ObjectRef& deployment);

/// The warning for a member that stores another image than the requested one.
[[nodiscard]] Note admitted_image_note(const MemberUpgrade& member);

/// The patch that changes the agent's image, and nothing else.
[[nodiscard]] Step set_agent_image(const Endpoint& member, const Agent& agent,
                                   const std::string& image);

}  // namespace core
