#include "core/controllers/cluster/taint_controller.hpp"

#include <algorithm>

#include "core/api/kinds.hpp"
#include "core/api/policy.hpp"
#include "core/helper/object_edit.hpp"
#include "core/helper/served_type.hpp"
#include "kubeio/base/text.hpp"

namespace core {
namespace {

using Taints = std::vector<Taint>;

const Taint* find_taint(const Taints& taints, const Taint& like) {
  const auto found = std::find_if(taints.begin(), taints.end(), [&](const Taint& taint) {
    return taint.key == like.key && taint.effect == like.effect;
  });
  return found == taints.end() ? nullptr : &*found;
}

void add_taint(Taints& taints, const Taint& taint) {
  if (find_taint(taints, taint) == nullptr) {
    taints.push_back(taint);
  }
}

/// Removes the taint with the key and effect of `like`, and returns its `timeAdded`.
std::optional<Time> remove_taint(Taints& taints, const Taint& like) {
  const Taint* found = find_taint(taints, like);
  if (found == nullptr) {
    return std::nullopt;
  }
  const auto added = found->added;
  taints.erase(taints.begin() + (found - taints.data()));
  return added;
}

/// Keeps at most one of the not-ready and unreachable taints with this effect: the one that matches
/// the Ready condition. That taint is added if `due` is true, or if it replaces the other. A
/// replacement inherits `timeAdded`, so that `tolerationSeconds` does not start again.
void apply_health_taints(Taints& taints, const Cluster& cluster, const char* effect, bool due,
                         Time now) {
  const bool is_unreachable = cluster.ready && cluster.ready->status == "Unknown";
  Taint fitting{.key = is_unreachable ? k_unreachable_taint : k_not_ready_taint, .effect = effect};
  const auto replaced = remove_taint(
      taints, {.key = is_unreachable ? k_not_ready_taint : k_unreachable_taint, .effect = effect});
  if (cluster.is_ready()) {
    remove_taint(taints, fitting);
  } else if (due || replaced) {
    fitting.added = replaced.value_or(now);
    add_taint(taints, fitting);
  }
}

/// Whether the cluster matches every one of a policy's match conditions. An empty list never
/// matches, and neither does a condition that the cluster lacks.
bool conditions_match(const Cluster& cluster, const std::vector<const Json*>& rules) {
  return !rules.empty() && std::all_of(rules.begin(), rules.end(), [&](const Json* rule) {
    const auto condition = find_condition(cluster.object, text_at(*rule, "conditionType"));
    if (!condition) {
      return false;
    }
    const bool listed =
        kubeio::contains(kubeio::texts_at(*rule, "statusValues"), condition->status);
    return text_at(*rule, "operator") == (listed ? "In" : "NotIn");
  });
}

void apply_taint_policies(Taints& taints, const Cluster& cluster, Objects policies, Time now) {
  std::stable_sort(policies.begin(), policies.end(), [](const Object& a, const Object& b) {
    return a.meta().created < b.meta().created;
  });
  for (const Object& policy : policies) {
    const Json& spec = at(policy.json(), "spec");
    if (!read_affinity(at(spec, "targetClusters")).matches(cluster)) {
      continue;
    }
    const bool add = conditions_match(cluster, items_at(spec, "addOnConditions"));
    const bool remove = conditions_match(cluster, items_at(spec, "removeOnConditions"));
    for (const Json* entry : items_at(spec, "taints")) {
      const Taint taint{text_at(*entry, "key"), text_at(*entry, "value"), text_at(*entry, "effect"),
                        now};
      if (remove) {
        remove_taint(taints, taint);
      } else if (add) {
        add_taint(taints, taint);
      }
    }
  }
}

}  // namespace

std::optional<Taints> changed_taints(View& view, Plan& plan, const Cluster& cluster,
                                     const Settings& settings) {
  const Time now = view.server_time(k_control_plane);
  Taints wanted = cluster.taints;
  apply_health_taints(wanted, cluster, "NoSchedule", true, now);

  const bool failover = settings.fails_over();
  if (settings.failover_eviction_timeout) {
    const bool counting = failover && cluster.ready && !cluster.is_ready();
    const Duration left =
        counting ? cluster.ready->since + *settings.failover_eviction_timeout - now : 0s;
    if (left > 0s) {
      plan.requeue_by(view.now() + left);
    }
    apply_health_taints(wanted, cluster, "NoExecute", counting && left <= 0s, now);
  }
  if (failover) {
    const auto policies = view.list(k_control_plane, {kinds::k_taint_policy}, ReadMode::watch);
    if (policies.is_present()) {
      apply_taint_policies(wanted, cluster, *policies, now);
    } else if (!is_unserved(policies.unknown())) {
      plan.await(policies.unknown());
      if (policies.is_pending()) {
        return std::nullopt;
      }
    }
  }

  // A taint that one rule removed and another added back keeps its old value and `timeAdded`.
  Taints result = cluster.taints;
  std::erase_if(result, [&](const Taint& taint) { return find_taint(wanted, taint) == nullptr; });
  const std::size_t kept = result.size();
  for (const Taint& taint : wanted) {
    add_taint(result, taint);
  }
  if (kept == cluster.taints.size() && kept == result.size()) {
    return std::nullopt;
  }
  return result;
}

bool would_add_taint(const Object& policy, const Cluster& cluster, const Taint& taint) {
  Taints taints;
  apply_taint_policies(taints, cluster, {policy}, {});
  return find_taint(taints, taint) != nullptr;
}

Json write_taints(const Taints& taints) {
  Json list;
  for (const Taint& taint : taints) {
    Json entry = {{"key", taint.key}, {"effect", taint.effect}};
    set_field(entry, "value", taint.value);
    set_field(entry, "timeAdded", taint.added ? kubeio::format_time(*taint.added) : "");
    list.push_back(std::move(entry));
  }
  return list;
}

}  // namespace core
