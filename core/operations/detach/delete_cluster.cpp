#include "core/operations/detach/delete_cluster.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "core/api/binding.hpp"
#include "core/election/leases.hpp"
#include "core/engine/plan/steps.hpp"
#include "core/helper/indexes.hpp"
#include "core/operations/detach/delete_works.hpp"
#include "core/removal/contents.hpp"
#include "core/removal/requested.hpp"
#include "kubeio/base/text.hpp"

namespace core {
namespace {

constexpr const char* k_nudge_annotation = "musterctl.karmada.io/nudged";
constexpr Duration k_nudge_interval = 250ms;
constexpr const char* k_forced = "--force has stopped waiting for it";

/// The Cluster and its execution namespace, where they still exist.
struct Remnants {
  std::optional<Object> cluster;
  std::optional<Object> home;
};

/// Reads both objects. If the name has been attached again since the preflight, both belong to the
/// new attachment, and the result is an error with the reason "Replaced".
Observed<Remnants> remnants_of(View& view, const Departure& departure) {
  const auto cluster = view.get(k_hub, departure.cluster_ref(), Keep::current);
  const auto home =
      view.get(k_hub, {kinds::k_namespace, "", execution_namespace(departure.name)}, Keep::current);
  if (cluster.is_unknown() || home.is_unknown()) {
    return (cluster.is_unknown() ? cluster : home).unknown();
  }
  // If the preflight found an agent but no Cluster, that agent may have been starting, and have
  // created its Cluster since. Such a Cluster is still this attachment's.
  const bool is_anothers =
      cluster.is_present() &&
      (departure.cluster
           ? cluster->uid() != departure.cluster->object.uid()
           : departure.agents.empty() || cluster->text("spec.id") != departure.member_id);
  if (is_anothers) {
    return Unknown{
        {.cluster = departure.name,
         .cause =
             "it was attached again while this command ran; the new attachment is left unchanged",
         .next = "to remove the new attachment too, run the same command again",
         .reason = "Replaced"}};
  }
  return Remnants{cluster.is_present() ? std::optional(*cluster) : std::nullopt,
                  home.is_present() ? std::optional(*home) : std::nullopt};
}

Plan on_unknown(const Unknown& unknown) {
  return unknown.error.reason == "Replaced" ? Plan::failing(unknown.error)
                                            : Plan::awaiting(unknown);
}

/// Whether this command does the controller-manager's work for the Cluster, because none is running
/// or `--force` has stopped waiting. The agent's credentials do not allow that.
bool stands_in(View& view, Plan& plan, const Departure& departure, Time overdue) {
  if (departure.borrowed) {
    return false;
  }
  if (departure.force && view.now() < overdue) {
    plan.revisit_at(overdue);
  }
  return view.now() >= overdue || is_manager_out(view, plan, departure.name);
}

/// Deletes the Cluster, and then gets its execution namespace to terminate.
Plan close(View& view, const Departure& departure, const Remnants& left, Time overdue) {
  if (left.cluster && !left.cluster->is_terminating()) {
    Step step = steps::remove(k_hub, kinds::k_cluster, *left.cluster,
                              departure.name + " is being detached");
    // Another run may add the keep-workloads annotation at any moment, so the Cluster is deleted
    // only if it is unchanged.
    step.write.if_resource_version = left.cluster->meta().resource_version;
    return Plan::of(std::move(step));
  }
  Plan plan;
  if (!left.home || left.home->is_terminating()) {
    return plan;
  }
  if (stands_in(view, plan, departure, overdue) || !left.cluster || departure.is_lost) {
    const Step step =
        steps::remove(k_hub, kinds::k_namespace, *left.home, "its Cluster is deleted");
    return plan.merge(Plan::of(departure.borrowed ? steps::optional(step) : step));
  }
  return plan.merge(Plan::waiting(
      {.cluster = k_hub.cluster,
       .object = describe(left.home->ref(kinds::k_namespace)),
       .cause = "the controller-manager has not begun to delete it",
       .next = "check the controller-manager's log, then run the same command again"}));
}

/// Removes the namespace without waiting for Kubernetes' namespace controller. That controller
/// would delete the contents, so this function deletes them first, finalizers included.
Plan force_namespace(View& view, const Object& home) {
  const auto items = contents_of(view, k_hub, home.name());
  if (items.is_pending()) {
    return Plan::awaiting(items.unknown());
  }
  const auto works = view.list(k_hub, {kinds::k_work, home.name()}, Keep::current);
  if (works.is_unknown()) {
    return Plan::awaiting(works.unknown());
  }
  std::vector<Item> inside = items.is_present() ? *items : std::vector<Item>();
  std::erase_if(inside, [](const Item& item) { return item.type == kinds::k_work; });
  Plan plan;
  for (const Object& work : *works) {
    plan.steps.push_back(work.meta().finalizers.empty()
                             ? removal::delete_work(removal::judge_released_work(work), work)
                             : steps::remove_finalizers(k_hub, kinds::k_work, work,
                                                        work.meta().finalizers, k_forced));
  }
  for (const auto& [type, object] : inside) {
    plan.steps.push_back(
        object.is_terminating()
            ? steps::remove_finalizers(k_hub, type, object, object.meta().finalizers, k_forced)
            : steps::remove(k_hub, type, object, k_forced));
  }
  if (!plan.steps.empty()) {
    return plan;
  }
  if (!home.meta().finalizers.empty()) {
    return Plan::of(steps::remove_finalizers(k_hub, kinds::k_namespace, home,
                                             home.meta().finalizers, k_forced));
  }
  Json body = home.json();
  body["spec"]["finalizers"] = Json::array();
  return Plan::of(steps::update(k_hub, kinds::k_namespace, home, body, k_forced, "finalize"));
}

Error held_by_finalizer(const ResourceType& type, const Object& object) {
  return {.cluster = k_hub.cluster,
          .object = describe(object.ref(type)),
          .cause = "it is held by the finalizer " + kubeio::join(object.meta().finalizers, ", "),
          .next =
              "check the controller that owns the finalizer and run the same command again, or add "
              "--force to remove the finalizer"};
}

Plan await_namespace(View& view, const Departure& departure, const Object& home) {
  Plan plan;
  const auto works = view.list(k_hub, departure.works_query(), Keep::current);
  for (const Object& work : works.is_present() ? *works : Objects()) {
    if (!work.meta().finalizers.empty() && plan.waits.size() < 10) {
      plan.waits.push_back(held_by_finalizer(kinds::k_work, work));
    }
  }
  if (!plan.waits.empty()) {
    return plan;
  }
  if (!home.meta().finalizers.empty()) {
    return Plan::waiting(held_by_finalizer(kinds::k_namespace, home));
  }
  std::string cause = "Kubernetes is deleting it, which takes five seconds";
  for (const Json* condition : kubeio::items_at(home.json(), "status.conditions")) {
    if (kubeio::text_at(*condition, "status") == "True") {
      cause = kubeio::text_at(*condition, "message");
    }
  }
  return Plan::waiting(
      {.cluster = k_hub.cluster,
       .object = describe(home.ref(kinds::k_namespace)),
       .cause = cause,
       .next = "run the same command again to go on waiting; --force does not wait for it"});
}

/// Removes the cluster from `spec.clusters` of every binding if `by_ourselves` is set, and
/// otherwise waits for the scheduler to do so. The Cluster's finalizer stays while any binding
/// targets the cluster. Nothing is rescheduled here: when the scheduler runs again, it finds too
/// few replicas assigned and reschedules them.
Plan leave_bindings(View& view, const Departure& departure, bool by_ourselves) {
  Plan plan;
  std::vector<std::string> waiting;
  for (const ResourceType& type : {kinds::k_binding, kinds::k_cluster_binding}) {
    const auto bindings = view.lookup(k_hub, {type}, k_bindings_by_cluster, departure.name);
    if (bindings.is_unknown()) {
      plan.await(bindings.unknown());
      continue;
    }
    for (const Object& binding : *bindings) {
      Json others = Json::array();
      const auto targets = kubeio::items_at(binding.json(), "spec.clusters");
      for (const Json* target : targets) {
        if (kubeio::text_at(*target, "name") != departure.name) {
          others.push_back(*target);
        }
      }
      // The scheduler ignores a binding whose scheduling is suspended, so never wait for it.
      const bool is_suspended = kubeio::flag_at(binding.json(), "spec.suspension.scheduling");
      if (others.size() != targets.size() && (by_ourselves || is_suspended)) {
        plan.steps.push_back(steps::patch(k_hub, type, binding, {{"spec", {{"clusters", others}}}},
                                          departure.name + " is being detached"));
      } else if (others.size() != targets.size()) {
        waiting.push_back(describe(binding.ref(type)));
      }
    }
  }
  if (!waiting.empty()) {
    plan.waits.push_back(
        {.cluster = k_hub.cluster,
         .cause = fmt::format("the scheduler has not removed {} from the target clusters of {}",
                              departure.name, kubeio::first_few(waiting)),
         .next = "check the Scheduled condition of each binding and run the same command again, or "
                 "add --force"});
  }
  return plan;
}

/// Updates an annotation on the terminating Cluster, so that Karmada's cluster controller
/// reconciles it now. Without a change, that controller retries only every ten seconds.
Plan nudge(View& view, const Departure& departure, const Object& cluster) {
  Plan plan = Plan::waiting(held_by_finalizer(kinds::k_cluster, cluster));
  const auto last = kubeio::parse_time(cluster.annotation(k_nudge_annotation));
  if (!cluster.has_finalizer(k_cluster_finalizer)) {
    return plan;
  }
  if (last && view.now() >= *last && view.now() < *last + k_nudge_interval) {
    return plan.revisit_at(*last + k_nudge_interval);
  }
  // One update is normally enough. Listing all bindings is costly, so they are checked only if an
  // earlier update did not help.
  if (last && !departure.borrowed) {
    if (Plan bindings = leave_bindings(view, departure, false); !bindings.is_settled()) {
      return bindings;
    }
  }
  const auto now = kubeio::format_micro_time(view.now());
  const char* reason = "so that Karmada's cluster controller reconciles it now";
  Json body = cluster.json();
  body["metadata"]["annotations"][k_nudge_annotation] = now;
  return plan.merge(Plan::of(steps::optional(
      departure.borrowed
          ? steps::update(k_hub, kinds::k_cluster, cluster, body, reason, "status")
          : steps::annotate(k_hub, kinds::k_cluster, cluster, k_nudge_annotation, now, reason))));
}

}  // namespace

Plan delete_cluster(View& view, Departure& departure, Time overdue) {
  const auto left = remnants_of(view, departure);
  if (left.is_unknown()) {
    return on_unknown(left.unknown());
  }
  // Deleting the Cluster deletes all its Works, so any Work that has appeared or changed must get
  // its verdict first.
  Plan works = withdraw_held(view, departure, overdue);
  if (works.is_settled() && left->cluster && !left->cluster->is_terminating()) {
    works = hold_records(view, departure);
  }
  return works.is_settled() ? close(view, departure, *left, overdue) : works;
}

Plan await_erasure(View& view, const Departure& departure, Time overdue) {
  const auto left = remnants_of(view, departure);
  if (left.is_unknown()) {
    return on_unknown(left.unknown());
  }
  Plan plan = close(view, departure, *left, overdue);
  if (!plan.is_settled() || (!left->cluster && !left->home)) {
    return plan;
  }
  const bool is_ours_to_do = stands_in(view, plan, departure, overdue);
  const bool is_forced = !departure.borrowed && view.now() >= overdue;
  const bool unbinds =
      !departure.borrowed && (is_forced || is_scheduler_out(view, plan, departure.name));
  if (left->cluster && (unbinds || is_ours_to_do)) {
    plan.merge(leave_bindings(view, departure, unbinds));
  }
  if (left->home) {
    return plan.merge(is_forced ? force_namespace(view, *left->home)
                                : await_namespace(view, departure, *left->home));
  }
  const Object& cluster = *left->cluster;
  if (!plan.is_settled()) {
    return plan;
  }
  if (is_forced) {
    return Plan::of(steps::remove_finalizers(k_hub, kinds::k_cluster, cluster,
                                             cluster.meta().finalizers, k_forced));
  }
  if (is_ours_to_do && cluster.has_finalizer(k_cluster_finalizer)) {
    return Plan::of(steps::remove_finalizers(k_hub, kinds::k_cluster, cluster,
                                             {k_cluster_finalizer},
                                             "no controller-manager is running to remove its "
                                             "finalizer, and its execution namespace is gone"));
  }
  return plan.merge(nudge(view, departure, cluster));
}

}  // namespace core
