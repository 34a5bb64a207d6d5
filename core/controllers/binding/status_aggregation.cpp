#include "core/controllers/binding/status_aggregation.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "core/api/condition.hpp"
#include "core/api/hash.hpp"
#include "core/engine/plan/events.hpp"
#include "core/engine/plan/steps.hpp"
#include "core/helper/json_edit.hpp"
#include "core/helper/object_edit.hpp"
#include "core/helper/served_type.hpp"
#include "core/removal/requested.hpp"
#include "core/works/work_report.hpp"

namespace core {
namespace {

/// How long a status update waits for Works that have yet to report.
constexpr Duration k_status_delay = 2s;
/// The same for a binding's first status, counted from the binding's creation. A binding with no
/// status misleads no one, so its first status can wait until a backlog of Works has cleared.
constexpr Duration k_first_status_delay = 2min;

/// The `aggregatedStatus` item for one Work. Unless `trusts_health` is true, a health of Healthy is
/// reported as Unknown.
Json aggregated_status_item(const ClusterWork& cluster_work, bool trusts_health) {
  static const Json k_unapplied = {{"health", "Unknown"}};
  static const Json k_applied = {{"applied", true}, {"health", "Unknown"}};
  const Json& applied = condition_in(cluster_work.work.json()["status"], k_applied_condition);
  const bool is_applied = text_at(applied, "status") == "True";
  Json report = is_applied ? k_applied : k_unapplied;
  report["clusterName"] = cluster_work.cluster;
  if (!is_applied) {
    set_field(report, "appliedMessage", text_at(applied, "message"));
    return report;
  }
  const Json& status = manifest_status(cluster_work.work);
  copy_at(report, status, "", "status");
  if (trusts_health || text_at(status, "health") != "Healthy") {
    copy_at(report, status, "", "health");
  }
  return report;
}

void add_write_failures(Json& reports, const StringMap& write_failures) {
  if (write_failures.empty()) {
    return;
  }
  std::map<std::string, Json> by_cluster;
  for (const Json& report : std::as_const(reports)) {
    by_cluster[text_at(report, "clusterName")] = report;
  }
  for (const auto& [cluster, message] : write_failures) {
    by_cluster.try_emplace(cluster, Json{{"clusterName", cluster}, {"health", "Unknown"}})
        .first->second.set("appliedMessage", message);
  }
  reports = Json::array();
  for (auto& [cluster, report] : by_cluster) {
    reports.push_back(std::move(report));
  }
}

Condition fully_applied(const WorkInputs& inputs, const Json& reports, Time now) {
  const Binding& binding = inputs.binding;
  std::set<std::string_view> applied;
  bool is_full = !reports.empty();
  for (const Json& report : reports) {
    const std::string& cluster = text_at(report, "clusterName");
    is_full = is_full && kubeio::flag_at(report, "applied") && !report.contains("appliedMessage") &&
              !removal::judge_bound_work(binding, cluster).allows();
    applied.insert(cluster);
  }
  for (const TargetCluster& target : binding.destinations()) {
    is_full =
        is_full && (applied.contains(target.name) || inputs.job.not_started.contains(target.name));
  }
  if (is_full) {
    return {"FullyApplied", "True", "FullyAppliedSuccess",
            "All works have been successfully applied", now};
  }
  return {"FullyApplied", "False", "FullyAppliedFailed",
          "Failed to apply all works, see status.aggregatedStatus for details", now};
}

/// The time until which the status update may be delayed. `has_unprocessed_work` says that some
/// Work has not been processed yet.
Time end_of_status_delay(View& view, const Binding& binding, bool has_unprocessed_work) {
  const Time limit = view.since("reports are due") + k_status_delay;
  const Object& object = binding.object;
  if (!has_unprocessed_work || find_condition(object, "FullyApplied") ||
      kubeio::has(object.json(), "spec.failover.application")) {
    return limit;
  }
  const Duration age = view.server_time(k_control_plane) - object.meta().created;
  return std::max(limit, view.now() + (k_first_status_delay - age));
}

Plan write_binding_status(View& view, const WorkInputs& inputs, const Json& reports) {
  const Binding& binding = inputs.binding;
  Json status = at(binding.object.json(), "status");
  set_condition(status, fully_applied(inputs, reports, view.now()));
  if (reports.empty()) {
    status.erase("aggregatedStatus");
  } else {
    status.set("aggregatedStatus", reports);
  }
  return update_status_if_changed(binding.type(), binding.object, std::move(status),
                                  "the status of its Works has changed");
}

/// Whether the kind's CRD has no status subresource in this version. Reading the CRD also triggers
/// another reconcile when the subresource is added.
bool lacks_status_subresource(View& view, const ResourceType& type) {
  if (is_built_in_group(type.group())) {
    return false;
  }
  const auto definition = view.get(k_control_plane, crd_ref(type), ReadMode::watch);
  const auto versions = definition.is_present() ? items_at(definition->json(), "spec.versions")
                                                : std::vector<const Json*>();
  return std::any_of(versions.begin(), versions.end(), [&](const Json* one) {
    return type.api_version == type.group() + "/" + text_at(*one, "name") &&
           !kubeio::has(*one, "subresources.status");
  });
}

Plan write_template_status(View& view, const WorkInputs& inputs, const Json& reports) {
  const Object& resource = inputs.resource;
  if (!inputs.interpreter.aggregate_status || resource.is_terminating()) {
    return {};
  }
  Json all = reports;
  for (const Json& report : inputs.job.missing_statuses) {
    all.push_back(report);
  }
  const Json& before = at(resource.json(), "status");
  const auto last = view.last_write_result(k_control_plane, resource.ref(inputs.type));
  const bool is_as_written =
      last && last->result && *last->result && at((*last->result)->json(), "status") == before;
  std::string reason = "the status of its copies has changed";
  // An `AggregateStatus` script gets its own last result as part of the template. A script that
  // changes that result on every call would cause endless writes, so it is not run again for the
  // same input.
  std::string input_id;
  if (const std::string& script = inputs.interpreter.aggregation_script_hash; !script.empty()) {
    input_id = name_hash(script + kubeio::to_text({all, resource.meta().generation}));
    reason += " (reports " + input_id + ")";
    if (is_as_written && last->step.input_id == input_id) {
      return {};
    }
  }
  const auto status = inputs.interpreter.aggregate_status(resource, all, view.now());
  if (!status) {
    return {
        .events = {event_step(inputs.type, resource,
                              {"AggregateStatusFailed", status.error().cause, true}, view.now())}};
  }
  if (*status == before || (status->empty() && before.empty())) {
    return {};
  }
  // The API server may prune or default the status. Do not send the same status again just because
  // the stored one differs.
  if (is_as_written && at(last->step.write.body.json(), "status") == *status) {
    return {};
  }
  if (lacks_status_subresource(view, inputs.type)) {
    return {};
  }
  Json body = resource.json();
  body["status"] = *status;
  Step step = steps::update(k_control_plane, inputs.type, resource, body, reason, "status");
  step.input_id = input_id;
  return Plan::of(steps::optional(std::move(step)));
}

}  // namespace

std::string work_write_failure(const Binding& binding, const std::string& cluster) {
  for (const Json* report : items_at(binding.object.json(), "status.aggregatedStatus")) {
    if (const std::string& message = text_at(*report, "appliedMessage");
        message.starts_with(k_work_write_failure_prefix) &&
        text_at(*report, "clusterName") == cluster) {
      return message;
    }
  }
  return "";
}

Plan aggregate_status(View& view, const WorkInputs& inputs,
                      const std::vector<ClusterWork>& cluster_works,
                      const StringMap& write_failures, bool is_changing, const Guards& guards) {
  const Binding& binding = inputs.binding;
  const bool has_nothing_to_report =
      cluster_works.empty() && write_failures.empty() && !is_changing;
  if (has_nothing_to_report && !find_condition(binding.object, "FullyApplied") &&
      !kubeio::has(binding.object.json(), "status.lastScheduledTime")) {
    return {};
  }
  const bool is_evicting = !binding.evictions.empty();
  // Find out whether a reported health of Healthy can be trusted. karmada-agent reports a copy as
  // healthy whenever its kind has no `InterpretHealth`.
  const auto is_health_unreliable =
      is_evicting && guards.make_before_break
          ? has_unknown_health(view, inputs, cluster_works)
          : inputs.interpreter.has_removed_script(scripts::k_interpret_health);
  if (is_health_unreliable.is_unknown()) {
    return Plan::awaiting(is_health_unreliable.unknown());
  }
  Json reports = Json::array();
  bool is_due = is_changing;
  bool has_unprocessed_work = is_changing;
  for (const ClusterWork& one : cluster_works) {
    const bool is_reported = is_status_current(one.work);
    is_due = is_due || (one.is_being_applied && !is_reported);
    has_unprocessed_work =
        has_unprocessed_work ||
        (one.is_being_applied && !kubeio::has(one.work.json(), "status.conditions"));
    const bool is_reliable = one.is_current && is_reported && !*is_health_unreliable;
    reports.push_back(aggregated_status_item(one, is_reliable || !guards.make_before_break));
  }
  add_write_failures(reports, write_failures);
  reports.seal();
  // Evictions depend on this status, so it is not delayed while one is in progress.
  if (is_due && !is_evicting) {
    if (const Time limit = end_of_status_delay(view, binding, has_unprocessed_work);
        view.now() < limit) {
      return Plan::waiting(
                 {.object = describe(binding.ref()), .cause = "its Works have yet to be applied"})
          .requeue_by(limit);
    }
  }
  // Write the binding first, so that a client that waits for the template's status then finds the
  // binding up to date.
  Plan for_binding = write_binding_status(view, inputs, reports);
  if (!for_binding.steps.empty()) {
    // The result of the last write to the template is forgotten unless every reconcile reads it.
    static_cast<void>(view.last_write_result(k_control_plane, inputs.resource.ref(inputs.type)));
    return for_binding;
  }
  return write_template_status(view, inputs, reports);
}

}  // namespace core
