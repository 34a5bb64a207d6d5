#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "core/api/cluster.hpp"
#include "core/api/kinds.hpp"
#include "core/api/names.hpp"
#include "core/api/work.hpp"
#include "core/helper/detach_labels.hpp"
#include "core/membership/agent_objects.hpp"
#include "core/membership/invitation.hpp"
#include "core/membership/owned_objects.hpp"
#include "core/removal/detach.hpp"

// The options of a detach, and the state that its preflight passes to its phases.
namespace core {

/// The options of `unjoin` or `unregister`, for one member.
struct DetachRequest {
  std::string name;
  SyncMode mode = SyncMode::push;
  /// The names of all members that the same command detaches.
  std::shared_ptr<const std::set<std::string>> all_detaching =
      std::make_shared<std::set<std::string>>();
  /// Only the address and CA are used, to tell whether an agent belongs to this control plane.
  Connection control_plane;
  /// The member, already connected with the user's kubeconfig. If it is empty, the detach tries the
  /// credentials that the control plane stores.
  std::optional<Endpoint> member;
  /// These two namespaces are defaults, used only if neither the Cluster nor an agent names
  /// another.
  std::string cluster_namespace = k_cluster_namespace;
  std::string agent_namespace = k_system_namespace;
  Duration wait = 1min;
  bool force = false;
  bool keeps_workloads = false;
  bool deletes_volumes = false;
  bool ignore_not_found = false;
  bool deletes_unlabeled_agent = false;
  /// Set if the control plane is reached with the agent's credentials, because the user gave no
  /// kubeconfig for it. It names the member's Secret that holds them.
  std::optional<ObjectRef> agent_credentials;

  /// For messages: the command line of this detach with kubeconfigs for both sides.
  Hint finish_command;
  /// For messages: the command line that detaches a member of the other sync mode.
  Hint other_command;

  [[nodiscard]] Error refusal(std::string cause, Hint next) const {
    return {.kind = ErrorKind::refused,
            .cluster = name,
            .cause = std::move(cause),
            .next = std::move(next)};
  }
};

/// The request, and what the preflight found before the detach changed anything.
struct DetachState : DetachRequest {
  Attachment attachment;
  std::optional<Cluster> cluster;
  std::string member_id;

  /// The member, if it answers this command and its ID matches the Cluster's.
  std::optional<Endpoint> reachable_member;
  std::string unreachable_reason;  ///< Why `reachable_member` is empty, if it is.
  /// Neither this command nor the control plane can reach the member, so waiting for it is
  /// pointless.
  bool is_lost = false;

  /// The member's Works, as they were when they got their verdicts.
  std::vector<Work> works;
  /// The member objects that an earlier run kept because it could not check them.
  Objects leftovers;
  std::string leftovers_error;  ///< Why the search for `leftovers` was incomplete, or empty.
  /// The verdicts of `works` and `leftovers`, by the name of the Work.
  std::map<std::string, removal::JudgedWork> judged;

  std::size_t deletion_count = 0;  ///< How many propagated objects will be deleted.
  std::vector<std::string> volumes_to_delete;
  /// The objects to be deleted that run on no other cluster, those with replicas first.
  std::vector<std::string> only_copies;

  /// The attachment's objects on the control plane list it in their attachments annotation.
  bool is_recorded = false;
  std::optional<InvitationRecord> invitation;
  /// The member was invited, and no agent has ever registered with that invitation.
  bool is_invitation_unused = false;
  /// The agents and credentials for this cluster name that cannot be shown to belong to this
  /// control plane. They are kept.
  std::vector<ObjectRef> unproven;
  /// Every agent of this attachment, including those that the detach does not delete.
  std::vector<Agent> agents;
  /// Another control plane has, or may have, credentials on the member too.
  bool shares_member = false;
  OwnedObjects on_member;
  OwnedObjects on_control_plane;

  /// When `--force` stops waiting for controllers and finalizers. It is shortly before the job's
  /// deadline, and without `--force` it is never reached.
  Time force_at = Time::max();

  [[nodiscard]] bool is_cluster_terminating() const {
    return cluster && cluster->object.is_terminating();
  }
  [[nodiscard]] bool may_delete(const Agent& agent) const {
    return creator_of(agent.deployment) != Creator::other || deletes_unlabeled_agent;
  }
  /// Whether the Work's member objects are to stay. They do as long as the Work has no verdict.
  [[nodiscard]] bool keeps_objects(const Work& work) const {
    const auto known = judged.find(work.object.name());
    // The user was told that the objects of a lost member stay. But if the Cluster is still Ready,
    // the control plane may reach the member after all, and would delete them unchecked.
    return known == judged.end() || !known->second.verdict.allows() ||
           (is_lost && cluster && cluster->is_ready());
  }
  /// Whether another control plane now manages the Work's member objects.
  [[nodiscard]] bool is_managed_elsewhere(const Work& work) const {
    const auto known = judged.find(work.object.name());
    return known != judged.end() && known->second.is_managed_elsewhere;
  }
  /// How to read the Works' member objects: one GET each, or one watch for each kind if there are
  /// many.
  [[nodiscard]] ReadMode member_read_mode() const {
    return works.size() > 100 ? ReadMode::watch_all : ReadMode::once;
  }
  /// The advice for a wait that `--force` ends. A user who gave `--force` is not told to add it.
  [[nodiscard]] std::string wait_advice(const std::string& check,
                                        const std::string& effect_of_force) const {
    return check + ", then run the same command again" +
           (force ? "" : "; or add --force to " + effect_of_force);
  }
  [[nodiscard]] ObjectRef cluster_ref() const { return {kinds::k_cluster, "", name}; }
  [[nodiscard]] Query works_query() const { return {kinds::k_work, execution_namespace(name)}; }
};

}  // namespace core
