#include "core/controllers/binding/job_progress.hpp"

#include <algorithm>

#include "core/api/names.hpp"
#include "core/api/work.hpp"
#include "core/helper/object_edit.hpp"
#include "core/removal/jobs.hpp"
#include "core/removal/requested.hpp"
#include "core/scheduler/apportion.hpp"
#include "kubeio/base/text.hpp"

namespace core {
namespace {

/// On a binding: a JSON object that maps each cluster where the Job has finished to the completions
/// of that part.
constexpr const char* k_finished_parts_annotation = "musterctl.karmada.io/finished-completions";

using Completions = std::map<std::string, std::int64_t>;

std::int64_t completions_of(const Json& job) {
  return std::clamp<std::int64_t>(integer_at(job, "spec.completions"), 0, INT32_MAX);
}

/// The completions of each part of a Job, by cluster.
struct JobParts {
  Completions finished;  ///< Includes the parts whose Work has since been deleted.
  Completions running;
  std::set<std::string> with_work;  ///< The clusters that have a Work that is not terminating.
};

JobParts read_job_parts(const Json& recorded, const Objects& works) {
  JobParts parts;
  for (const auto& [cluster, count] : recorded.items()) {
    parts.finished[cluster] = std::clamp<std::int64_t>(count.integer(), 0, INT32_MAX);
  }
  for (const Object& work : works) {
    const std::string cluster = cluster_of_work(work.ns());
    const std::int64_t count = completions_of(first_manifest(work).value_or(Object()).json());
    if (removal::has_finished_job(work)) {
      parts.finished[cluster] = count;
    } else if (!work.is_terminating() && !parts.finished.contains(cluster)) {
      parts.running[cluster] = count;
    }
    if (!work.is_terminating()) {
      parts.with_work.insert(cluster);
    }
  }
  return parts;
}

bool divides_completions(const Binding& binding, const Object& job) {
  return kubeio::has(job.json(), "spec.completions") && binding.replicas > 0 &&
         binding.divides_replicas();
}

/// Divides the Job's completions among its clusters. Existing parts keep their completions, and
/// newly added clusters share the rest. If no cluster was added, the parts on clusters that the
/// binding no longer names must run to their end. Returns those clusters.
std::vector<std::string> divide_completions(JobProgress& progress, const JobParts& parts,
                                            const Binding& binding, const Object& job) {
  std::int64_t rest = completions_of(job.json());
  for (const auto& [cluster, count] : parts.finished) {
    progress.completions[cluster] = count;
    rest -= count;
  }
  const std::int64_t unfinished = std::max<std::int64_t>(rest, 0);
  std::vector<TargetCluster> running;
  std::vector<TargetCluster> added;
  for (const TargetCluster& target : binding.destinations()) {
    if (const auto part = parts.running.find(target.name); part != parts.running.end()) {
      progress.completions[target.name] = part->second;
      rest -= part->second;
      running.push_back(target);
    } else if (!parts.finished.contains(target.name)) {
      added.push_back(target);
    }
  }
  const auto share = [&](const std::vector<TargetCluster>& targets, std::int64_t count) {
    for (const TargetCluster& target : divide_proportionally(targets, count, job.uid())) {
      progress.completions[target.name] = target.replicas;
    }
  };
  if (!added.empty() && (rest > 0 || progress.completions.empty())) {
    share(added, rest);
    return {};
  }
  for (const TargetCluster& target : added) {
    progress.not_started.insert(target.name);
  }
  std::vector<std::string> finishing;
  if (removal::is_finished_job(job)) {
    return finishing;
  }
  for (const auto& [cluster, count] : parts.running) {
    if (rest > 0 && binding.destination(cluster) == nullptr) {
      finishing.push_back(cluster);
      rest -= count;
    }
  }
  // Kubernetes allows `completions` to be edited only on an Indexed Job, whether that is the
  // template or a member object.
  if (rest != 0 && finishing.empty() && !running.empty() &&
      job.text("spec.completionMode") == "Indexed") {
    share(running, unfinished);
  } else {
    progress.unassigned = std::max<std::int64_t>(rest, 0);
  }
  return finishing;
}

/// Makes up `aggregatedStatus` items for the completions that no Work reports on: finished parts
/// whose Work has been deleted, and unassigned completions, which keep the Job from looking
/// complete.
Json reports_without_work(const JobParts& parts, const Binding& binding, std::int64_t unassigned) {
  const std::string started = kubeio::format_time(binding.object.meta().created);
  Json reports = Json::array();
  for (const auto& [cluster, count] : parts.finished) {
    if (!parts.with_work.contains(cluster)) {
      // The part succeeded. If it had failed, the template would already be marked Failed for good.
      Json status = {{"succeeded", count}, {"startTime", started}};
      status["conditions"].push_back({{"type", "Complete"}, {"status", "True"}});
      reports.push_back({{"clusterName", cluster}, {"status", std::move(status)}});
    }
  }
  if (unassigned > 0 && !parts.with_work.empty()) {
    Json report;
    report["status"]["startTime"] = started;
    reports.push_back(std::move(report));
  }
  return reports;
}

}  // namespace

JobProgress read_job_progress(const Binding& binding, const Object& resource_template,
                              const Objects& works) {
  JobProgress progress;
  if (!binding.resource.is(kinds::k_job)) {
    return progress;
  }
  const Json recorded = annotation_json(binding.object, k_finished_parts_annotation);
  const JobParts parts = read_job_parts(recorded, works);
  const bool is_divided = divides_completions(binding, resource_template);
  std::vector<std::string> finishing;
  if (is_divided) {
    finishing = divide_completions(progress, parts, binding, resource_template);
    progress.missing_statuses = reports_without_work(parts, binding, progress.unassigned);
  }
  const bool template_has_finished = removal::is_finished_job(resource_template);
  const bool has_finished =
      template_has_finished || (!is_divided && !parts.finished.empty() && parts.running.empty());
  for (const TargetCluster& target : binding.destinations()) {
    if (!parts.with_work.contains(target.name) &&
        (has_finished || parts.finished.contains(target.name))) {
      progress.not_started.insert(target.name);
    }
  }
  // Store the finished parts on the binding. That is not needed for a Job whose only part stays on
  // its cluster, because the template's status is about to show that the Job has finished.
  Json record = recorded;
  for (const auto& [cluster, count] : parts.finished) {
    const bool stays_alone =
        works.size() <= 1 && binding.destination(cluster) != nullptr && binding.evictions.empty();
    if (!template_has_finished && !stays_alone) {
      record[cluster] = count;
    }
  }
  Json json = binding.object.json();
  set_annotation_json(json, k_finished_parts_annotation, record);
  set_annotation(json, removal::k_finishing_parts_annotation, kubeio::join(finishing, ","));
  if (Plan plan = patch_if_changed(
          binding, json,
          "the clusters where its Job has finished, or is left to finish, have changed");
      !plan.steps.empty()) {
    progress.annotate_binding = std::move(plan.steps.front());
  }
  return progress;
}

}  // namespace core
