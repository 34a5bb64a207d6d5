#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/engine/driver/driver.hpp"

// `drain` cordons a member and moves its workloads to other clusters. It uses Karmada's graceful
// eviction, with `suppressDeletion: true` in each task. Neither Karmada's controllers nor
// musterctl's ever end such a task, so an old copy is deleted only when a drain ends its task.
namespace core {

struct DrainRequest {
  std::string name;
  Duration wait = 10min;
  bool deletes_volumes = false;
  /// Also moves workloads with `purgeMode: Directly`, whose old copy is deleted before the new one
  /// starts.
  bool allows_downtime = false;
  /// An applied copy counts as healthy if no interpreter can assess its health.
  bool assumes_health = false;
  /// Set when the drain runs against an in-memory copy of the control plane, where no controller
  /// acts. A replacement that has yet to be created then counts as healthy, and nothing is waited
  /// for.
  bool dry_run = false;
  /// All the members that one command drains, if there are several. None of them is a destination
  /// for another.
  std::vector<std::string> together;

  /// `together`, or else only this member.
  [[nodiscard]] std::vector<std::string> members() const;
  /// Whether the cluster is one of `members`.
  [[nodiscard]] bool drains(const std::string& cluster) const;
  /// The command that cancels the drain of all of `members`.
  [[nodiscard]] Hint cancel_command() const;
};

/// The progress of one member object off the drained member.
struct DrainMove {
  enum class State {
    moved,
    moving,
    stays,
    follows,   ///< It stays only because an object that needs it stays.
    finished,  ///< A finished Job or its dependency. It stays, and the drain still succeeds.
  };

  State state = State::moving;
  std::string object;           ///< "Deployment shop/web".
  std::vector<std::string> to;  ///< The other clusters that its binding targets.
  std::string reason;           ///< Why it stays, or what it waits for.
  Hint next;
};

/// The progress of each object, by the UID of its binding, or of its Work if it has no binding.
using DrainSummary = std::map<std::string, DrainMove>;

/// The preflight phase, which checks the Cluster and the user's permissions, and writes nothing.
[[nodiscard]] Phase drain_preflight_phase(const DrainRequest& request);

/// One of the members that are drained together. The drain keeps `summary` up to date.
struct DrainedMember {
  DrainRequest request;
  DrainSummary* summary = nullptr;
};

/// The two phases that follow once every member is cordoned. The first starts the moves, and the
/// second waits for them. One reconcile covers all the members, because a workload that runs on
/// several of them leaves those in one write.
[[nodiscard]] Phase start_moves_phase(const std::vector<DrainedMember>& members);
[[nodiscard]] Phase await_moves_phase(const std::vector<DrainedMember>& members);

[[nodiscard]] bool is_moving(const DrainSummary& summary);

/// Cordons the member, and moves every object that can be moved. The job succeeds once nothing is
/// still moving, even if some objects stay. The job keeps `summary` up to date with the state of
/// each object, so `summary` must outlive the job.
[[nodiscard]] Job drain_job(const DrainRequest& request, DrainSummary& summary);

}  // namespace core
