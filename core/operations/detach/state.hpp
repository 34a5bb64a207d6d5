#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/api/cluster.hpp"
#include "core/api/kinds.hpp"
#include "core/api/names.hpp"
#include "core/api/work.hpp"
#include "core/helper/detached_work.hpp"
#include "core/membership/agent_objects.hpp"
#include "core/membership/owned_objects.hpp"
#include "core/removal/detach.hpp"

namespace core {

/// What the user has asked for.
struct DetachRequest {
  std::string name;
  SyncMode mode = SyncMode::push;
  /// All that the same command detaches.
  std::shared_ptr<const std::set<std::string>> companions =
      std::make_shared<std::set<std::string>>();
  Connection control_plane;  ///< Only its address and CA are read, to tell whose an agent is.
  /// Connected already. Without it, the credentials that the control plane stores are tried.
  std::optional<Site> member;
  std::string cluster_namespace = k_cluster_namespace;  ///< Used only if nothing records another.
  std::string agent_namespace = k_system_namespace;     ///< Likewise.
  Duration wait = 1min;
  bool force = false;
  bool keeps_workloads = false;
  bool deletes_volumes = false;
  bool ignore_not_found = false;
  bool deletes_unlabeled_agent = false;
  /// The control plane is reached with the agent's credentials, which come from this Secret.
  std::optional<ObjectRef> borrowed;

  /// Command lines for messages: this detach with full access to both sides, and the other mode's.
  Hint finish_command;
  Hint other_command;
};

/// What a detach has found, before it changes anything.
struct Departure : DetachRequest {
  Attachment attachment;
  std::optional<Cluster> cluster;
  std::string member_id;

  /// The member, where it answers and has proved to be this cluster.
  std::optional<Site> reach;
  std::string out_of_reach;  ///< Why not, otherwise.
  /// Neither we nor the control plane can reach it, so there is nothing to wait for.
  bool is_lost = false;

  std::vector<Work> works;    ///< As they were when they were judged.
  Objects leftovers;          ///< What an earlier run has left unchecked on the member.
  std::string leftovers_gap;  ///< Why there may be more of those, if there may.
  std::map<std::string, removal::JudgedWork> judged;  ///< Both, by the name of the Work.

  std::size_t doomed = 0;  ///< How many propagated objects will be deleted.
  std::vector<std::string> doomed_volumes;
  /// The objects that run nowhere else, the ones with replicas first.
  std::vector<std::string> only_copies;

  bool is_recorded = false;  ///< The attachment's objects have our marks.
  /// The agents and accounts of this name that cannot be tied to this control plane.
  std::vector<ObjectRef> unproven;
  std::vector<Agent> agents;   ///< Every agent for this attachment, whether it stays or not.
  bool shares_member = false;  ///< Another control plane has an account there too.
  Holdings on_member;
  Holdings on_hub;

  /// Whether the Work's objects are to stay. Until a Work has been judged, they are.
  [[nodiscard]] bool spares(const Work& work) const {
    const auto known = judged.find(work.object.name());
    // The user has been told that the objects of a lost member stay. A control plane that calls the
    // member Ready may still reach it, and would delete them unchecked.
    return known == judged.end() || !known->second.verdict.allows() ||
           (is_lost && cluster && cluster->is_ready());
  }
  [[nodiscard]] bool is_anothers(const Work& work) const {
    const auto known = judged.find(work.object.name());
    return known != judged.end() && known->second.is_anothers;
  }
  /// How to read the Works' objects on the member: one by one, unless there are many.
  [[nodiscard]] Keep keep_copies() const { return works.size() > 100 ? Keep::kind : Keep::once; }
  [[nodiscard]] ObjectRef cluster_ref() const { return {kinds::k_cluster, "", name}; }
  [[nodiscard]] Query works_query() const { return {kinds::k_work, execution_namespace(name)}; }
};

}  // namespace core
