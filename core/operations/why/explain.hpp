#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/api/condition.hpp"
#include "core/engine/cache/view.hpp"
#include "core/engine/plan/plan.hpp"
#include "core/helper/find_binding.hpp"

// Collects what `why` prints about one resource template: its policies, its binding, the result for
// each cluster, and its Events. The member clusters do not have to be reachable.
namespace core {

/// A policy that selects the object.
struct PolicyResult {
  std::string name;  ///< "PropagationPolicy shop/web".
  bool won = false;  ///< This is the policy that applies.
  std::string reason;
};

/// An eviction task of the binding.
struct EvictionSummary {
  std::string reason;
  std::string purge_mode;
  std::optional<Time> started;
  std::optional<Time> deadline;  ///< Empty if the task suppresses the deletion.
  std::string outlook;           ///< When the old copy will be deleted, or why it is kept.
};

/// Whether the object is propagated to one cluster, why, and the state of its Work there.
struct ClusterResult {
  enum class Outcome { chosen, leaving, eligible, refused };

  std::string cluster;
  Outcome outcome = Outcome::refused;
  std::string reason;  ///< Why the cluster passes or fails the scheduler's filters.
  std::optional<std::int64_t> replicas;
  /// The override policies and their overriders, without the values.
  std::vector<std::string> overrides;
  std::string work;  ///< Empty if the cluster has no Work for the object.
  std::string work_state;
  std::string health;
  std::optional<EvictionSummary> eviction;
  /// When the toleration ends, if the cluster is still a target and has a NoExecute taint.
  std::optional<Time> tolerated_until;
};

/// An Event about the template, its binding or one of its Works.
struct EventSummary {
  Time at;
  std::string reason;
  std::string message;
};

/// Everything that `why` reports about one object.
struct Explanation {
  enum class State { present, deleting, removed };

  ObjectRef ref;
  Time now;
  State state = State::present;
  std::string remark;  ///< Why no policy applies, or why the object is gone.
  std::vector<PolicyResult> policies;
  std::string binding;  ///< Empty if the object has no binding.
  std::int64_t replicas = 0;
  std::string strategy;
  std::optional<Condition> scheduled;
  std::vector<std::string> required_by;
  std::vector<ClusterResult> cluster_results;
  std::vector<EventSummary> history;  ///< The oldest first.
  std::vector<Error> gaps;            ///< The reads that failed.

  [[nodiscard]] TemplateRef template_ref() const {
    return {ref.type.api_version, ref.type.kind, ref.ns, ref.name};
  }
};

struct WhyRequest {
  std::string kind;  ///< As kubectl takes it: `deploy`, `Deployment`, `deployments.apps`.
  std::string ns;
  std::string name;
  Duration eviction_timeout{};
};

/// Resolves a kind, written as kubectl accepts it, to a type on the control plane. If several types
/// match, the first in discovery wins.
[[nodiscard]] Required<ResourceType> resolve_kind(View& view, const std::string& typed);

/// Sets `explanation` once every read has been answered. The plan fails if the object does not
/// exist, and no binding, Work or Event refers to it.
[[nodiscard]] Plan explain_object(View& view, const WhyRequest& request,
                                  std::optional<Explanation>& explanation);

// The functions below each fill in one part for `explain_object`. They add failed reads to
// `Explanation::gaps`.

void explain_policies(View& view, const Object& resource_template, Explanation& explanation);
void explain_clusters(View& view, const FoundBinding& bound, Duration eviction_timeout,
                      Explanation& explanation);
/// Returns whether any Event refers to the object, even a routine Event that is not shown.
bool explain_events(View& view, const ObjectRef& binding, Explanation& explanation);

/// Lists objects on the control plane. The result is empty if the request is pending or has failed.
[[nodiscard]] Objects list_for_explanation(View& view, const Query& query, ReadMode read_mode,
                                           Explanation& explanation);

}  // namespace core
