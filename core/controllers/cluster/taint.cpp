#include "core/controllers/cluster/taint.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "core/api/kinds.hpp"
#include "core/controllers/cluster/taint_controller.hpp"
#include "core/engine/plan/steps.hpp"
#include "core/helper/hints.hpp"
#include "core/membership/preflight.hpp"
#include "kubeio/base/text.hpp"
#include "kubeio/meta/validation.hpp"

namespace core {
namespace {

constexpr Duration k_taint_timeout = 30s;

Taint cordon_taint() {
  return {.key = k_cordon_taint, .effect = "NoSchedule"};
}

bool is_taint_like(const Taint& taint, const Taint& pattern) {
  return taint.key == pattern.key && (pattern.effect.empty() || taint.effect == pattern.effect);
}

bool has_taint_like(const std::vector<Taint>& taints, const Taint& pattern) {
  return std::any_of(taints.begin(), taints.end(),
                     [&](const Taint& taint) { return is_taint_like(taint, pattern); });
}

std::string taint_name(const Taint& taint) {
  return taint.effect.empty() ? taint.key : taint.key + ":" + taint.effect;
}

tl::unexpected<Error> bad_taint(const std::string& word, const std::string& why) {
  return fail({.kind = ErrorKind::usage,
               .cause = fmt::format("the taint \"{}\" {}", word, why),
               .next = "write KEY[=VALUE]:EFFECT to add one, and KEY[:EFFECT]- to remove one"});
}

Result<Taint> parse_taint_word(const std::string& word) {
  const bool removes = word.ends_with('-');
  Taint taint{.key = word.substr(0, word.size() - (removes ? 1 : 0))};
  if (const auto colon = taint.key.find(':'); colon != std::string::npos) {
    taint.effect = taint.key.substr(colon + 1);
    taint.key.resize(colon);
    if (const auto sign = taint.key.find('='); sign != std::string::npos) {
      taint.value = taint.key.substr(sign + 1);
      taint.key.resize(sign);
    }
    // Karmada rejects PreferNoSchedule on a Cluster. A control plane without Karmada's validation
    // may have stored such a taint, so removing one is allowed.
    const bool removes_preference = removes && taint.effect == "PreferNoSchedule";
    if (taint.effect != "NoSchedule" && taint.effect != "NoExecute" && !removes_preference) {
      return bad_taint(word, "has an effect other than NoSchedule and NoExecute");
    }
  } else if (!removes) {
    return bad_taint(word, "lacks an effect, such as NoSchedule");
  }
  return kubeio::check_label_key("the taint's key", taint.key)
      .and_then([&] { return kubeio::check_label_value("the taint's value", taint.value); })
      .map([&] { return taint; });
}

/// The taints after the changes. An added taint that already exists with the same value keeps its
/// position and its `timeAdded`.
std::vector<Taint> with_changes(std::vector<Taint> taints, const TaintChanges& changes, Time now) {
  for (const Taint& pattern : changes.removed) {
    std::erase_if(taints, [&](const Taint& taint) { return is_taint_like(taint, pattern); });
  }
  for (Taint added : changes.added) {
    std::erase_if(taints, [&](const Taint& taint) {
      return is_taint_like(taint, added) && taint.value != added.value;
    });
    if (added.effect == "NoExecute") {  // `tolerationSeconds` counts from `timeAdded`.
      added.added = now;
    }
    if (!has_taint_like(taints, added)) {
      taints.push_back(std::move(added));
    }
  }
  return taints;
}

Plan change_taints(View& view, const Cluster& cluster, const TaintChanges& changes,
                   const char* reason) {
  const Json taints =
      write_taints(with_changes(cluster.taints, changes, view.server_time(k_control_plane)));
  if (taints == write_taints(cluster.taints)) {
    return {};
  }
  return Plan::of(steps::patch(k_control_plane, kinds::k_cluster, cluster.object,
                               {{"spec", {{"taints", taints}}}}, reason));
}

Plan check_taint_changes(const Cluster& cluster, const TaintChanges& changes) {
  Plan plan;
  for (const Taint& taint : changes.added) {
    if (!changes.overwrites && has_taint_like(cluster.taints, taint)) {
      // Scripts written for karmadactl look for this wording.
      plan.failures.push_back(
          {.cluster = cluster.name,
           .cause = fmt::format(
               "cluster {} already has {} taint(s) with same effect(s) and --overwrite is false",
               cluster.name, taint.key),
           .next = "add --overwrite to replace the taint " + taint_name(taint)});
    }
  }
  for (const Taint& taint : changes.removed) {
    if (!has_taint_like(cluster.taints, taint)) {
      plan.failures.push_back(
          {.cluster = cluster.name,
           .cause = fmt::format("taint \"{}\" not found", taint_name(taint)),
           .next = "see its taints with: " +
                   hints::musterctl({"get", "cluster", cluster.name, "-o", "yaml"})});
    }
  }
  return plan;
}

Phase taint_phase(const std::string& name, const std::string& title, const TaintChanges& changes,
                  const char* reason) {
  return {.title = title,
          .reconcile =
              [=](View& view) {
                Plan plan;
                const auto cluster = named_cluster(view, plan, name);
                return cluster ? change_taints(view, *cluster, changes, reason) : plan;
              },
          .limit = k_taint_timeout};
}

}  // namespace

Result<TaintChanges> parse_taint_changes(const std::vector<std::string>& words) {
  TaintChanges changes;
  for (const std::string& word : words) {
    const auto taint = parse_taint_word(word);
    if (!taint) {
      return fail(taint.error());
    }
    if (!word.ends_with('-') && has_taint_like(changes.added, *taint)) {
      return bad_taint(word, "has the same key and effect as an earlier argument");
    }
    (word.ends_with('-') ? changes.removed : changes.added).push_back(*taint);
  }
  for (const Taint& taint : changes.removed) {
    if (has_taint_like(changes.added, taint)) {
      return bad_taint(taint_name(taint), "cannot be both added and removed");
    }
  }
  return changes;
}

std::optional<Cluster> named_cluster(View& view, Plan& plan, const std::string& name) {
  const auto seen = view.get(k_control_plane, {kinds::k_cluster, "", name}, ReadMode::once);
  if (seen.is_unknown()) {
    plan.require(explain_control_plane_failure(seen.unknown()));
  } else if (seen.is_absent()) {
    plan.failures.push_back(
        {.cluster = name,
         .cause = fmt::format(
             "no cluster of this name is attached (clusters.cluster.karmada.io \"{}\" not found)",
             name),
         .next = "see the members with: " + hints::musterctl({"get", "clusters"})});
  }
  return seen.is_present() ? std::optional(read_cluster(*seen)) : std::nullopt;
}

bool is_cordoned(const Cluster& cluster) {
  return has_taint_like(cluster.taints, cordon_taint());
}

Phase cordon_phase(const std::string& name, bool cordoned) {
  return cordoned ? taint_phase(name, "Cordoning " + name, {.added = {cordon_taint()}},
                                "cordoning it, so that no new workloads are scheduled to it")
                  : taint_phase(name, "Uncordoning " + name, {.removed = {cordon_taint()}},
                                "uncordoning it, so that workloads can be scheduled to it again");
}

Job taint_job(const std::string& name, const TaintChanges& changes) {
  // The check is a separate phase. Otherwise, after a write whose response was lost, the check
  // would run again and fail on the job's own change.
  const auto check = [=](View& view) {
    Plan plan;
    const auto cluster = named_cluster(view, plan, name);
    return cluster ? check_taint_changes(*cluster, changes) : plan;
  };
  return {
      name,
      {{.title = "Checking the taints of " + name, .reconcile = check, .limit = k_taint_timeout},
       taint_phase(name, "Changing the taints of " + name, changes,
                   "changing its taints as requested")}};
}

}  // namespace core
