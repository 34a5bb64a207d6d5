#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/api/condition.hpp"
#include "core/engine/cache/view.hpp"
#include "core/engine/plan/plan.hpp"
#include "core/helper/template_binding.hpp"

// One object's way from its template to the members, for `why`. It reads the control plane alone.
namespace core {

/// A policy that selects the object.
struct TrailPolicy {
  std::string name;  ///< "PropagationPolicy shop/web".
  bool won = false;
  std::string reason;
};

struct TrailEviction {
  std::string reason;
  std::string purge_mode;
  std::optional<Time> started;
  std::optional<Time> deadline;  ///< Nothing if its deletion is suppressed.
  std::string outlook;
};

struct TrailStop {
  enum class Outcome { chosen, leaving, eligible, refused };

  std::string cluster;
  Outcome outcome = Outcome::refused;
  std::string reason;  ///< What the scheduler's filters make of the cluster.
  std::optional<std::int64_t> replicas;
  std::vector<std::string> overrides;  ///< The policies and their overriders, but not the values.
  std::string work;                    ///< Empty if there is none.
  std::string work_state;
  std::string health;
  std::optional<TrailEviction> eviction;
  std::optional<Time> tolerated_until;  ///< Where it has a NoExecute taint, and is still there.
};

/// An Event.
struct TrailRecord {
  Time at;
  std::string reason;
  std::string message;
};

struct Trail {
  ObjectRef ref;
  Time now;
  std::string state;   ///< `present`, `deleting` or `removed`.
  std::string remark;  ///< Why no policy applies, or why it has gone.
  std::vector<TrailPolicy> policies;
  std::string binding;  ///< Empty if there is none.
  std::int64_t replicas = 0;
  std::string strategy;
  std::optional<Condition> scheduled;
  std::vector<std::string> required_by;
  std::vector<TrailStop> stops;
  std::vector<TrailRecord> history;  ///< The oldest first.
  std::vector<Error> gaps;           ///< What could not be read.

  [[nodiscard]] TemplateRef template_ref() const {
    return {ref.type.api_version, ref.type.kind, ref.ns, ref.name};
  }
};

struct TrailRequest {
  std::string kind;  ///< As kubectl takes it: `deploy`, `Deployment`, `deployments.apps`.
  std::string ns;
  std::string name;
  Duration eviction_timeout{};
};

/// The control plane's type for a kind as kubectl takes it: the first that discovery lists.
[[nodiscard]] Observed<ResourceType> type_named(View& view, const std::string& typed);

/// Fills in the trail once every read is answered. It fails for an object of which there is no
/// trace.
[[nodiscard]] Plan follow_trail(View& view, const TrailRequest& request,
                                std::optional<Trail>& trail);

// The parts of that. Each adds what it could not read to the trail's gaps.

void trail_policies(View& view, const Object& resource_template, Trail& trail);
void trail_stops(View& view, const FoundBinding& bound, Duration eviction_timeout, Trail& trail);
/// Says whether any Event speaks of the object, even one that is not worth showing.
bool trail_history(View& view, const ObjectRef& binding, Trail& trail);

/// The objects, or none if they are unknown.
[[nodiscard]] Objects trail_list(View& view, const Query& query, Keep keep, Trail& trail);

}  // namespace core
