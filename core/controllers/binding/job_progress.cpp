#include "core/controllers/binding/job_progress.hpp"

#include <algorithm>

#include "core/api/work.hpp"
#include "core/execution/work_draft.hpp"
#include "core/placement/apportion.hpp"
#include "core/placement/edit.hpp"
#include "core/removal/jobs.hpp"
#include "core/runtime/steps.hpp"

namespace core {
namespace {

/// On a binding: the completions of each cluster where its Job has finished, as a JSON object.
constexpr const char* k_finished_parts_annotation = "musterctl.karmada.io/finished-completions";

using Completions = std::map<std::string, std::int64_t>;

std::int64_t completions_of(const Json& job) {
  return std::clamp<std::int64_t>(kubeio::integer_at(job, "spec.completions"), 0, INT32_MAX);
}

/// The parts of a Job, by cluster.
struct JobParts {
  Completions finished;  ///< Also those whose Work has been deleted since.
  Completions running;
  std::set<std::string> with_work;
};

JobParts read_job_parts(const Json& recorded, const Objects& works) {
  JobParts parts;
  for (const auto& [cluster, count] : recorded.items()) {
    parts.finished[cluster] = std::clamp<std::int64_t>(count.integer(), 0, INT32_MAX);
  }
  for (const Object& work : works) {
    const std::string cluster = cluster_of_work(work.ns());
    const Objects manifests = read_work(work).manifests;
    const std::int64_t count = manifests.empty() ? 0 : completions_of(manifests.front().json());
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
         binding.object.text("spec.placement.replicaScheduling.replicaSchedulingType") == "Divided";
}

/// Parts that exist keep their completions, and new ones share the rest. Where no new part can take
/// the rest, the running parts are asked to: that works for an elastic Job, and otherwise shows as
/// a Work that is not applied, so that no completion is dropped in silence.
void divide_completions(JobProgress& progress, const JobParts& parts, const Binding& binding,
                        const Object& job) {
  std::int64_t unfinished = completions_of(job.json());
  for (const auto& [cluster, count] : parts.finished) {
    progress.completions[cluster] = count;
    unfinished -= count;
  }
  std::int64_t rest = unfinished;
  std::vector<Target> running;
  std::vector<Target> added;
  for (const Target& target : binding.destinations()) {
    if (const auto part = parts.running.find(target.name); part != parts.running.end()) {
      progress.completions[target.name] = part->second;
      rest -= part->second;
      running.push_back(target);
    } else if (!parts.finished.contains(target.name)) {
      added.push_back(target);
    }
  }
  const auto share = [&](const std::vector<Target>& targets, std::int64_t count) {
    for (const Target& target : apportion_like(targets, count, job.uid())) {
      progress.completions[target.name] = target.replicas;
    }
  };
  if (!added.empty() && (rest > 0 || progress.completions.empty())) {
    share(added, rest);
    return;
  }
  for (const Target& target : added) {
    progress.not_started.insert(target.name);
  }
  const bool has_shrunk = rest < 0 && parts.finished.empty();
  if (!running.empty() && (rest > 0 || has_shrunk) && !removal::is_finished_job(job)) {
    share(running, unfinished);
  }
}

}  // namespace

JobProgress read_job_progress(const Binding& binding, const Object& resource_template,
                              const Objects& works) {
  JobProgress progress;
  if (binding.resource.kind != "Job" || binding.resource.api_version != "batch/v1") {
    return progress;
  }
  const Json recorded = annotation_json(binding.object, k_finished_parts_annotation);
  const JobParts parts = read_job_parts(recorded, works);
  const bool is_divided = divides_completions(binding, resource_template);
  if (is_divided) {
    divide_completions(progress, parts, binding, resource_template);
  }
  const bool template_has_finished = removal::is_finished_job(resource_template);
  const bool has_finished =
      template_has_finished || (!is_divided && !parts.finished.empty() && parts.running.empty());
  for (const Target& target : binding.destinations()) {
    if (!parts.with_work.contains(target.name) &&
        (has_finished || parts.finished.contains(target.name))) {
      progress.not_started.insert(target.name);
    }
  }
  // The template's status is about to say so of a Job whose only part stays where it is.
  Json record = recorded;
  for (const auto& [cluster, count] : parts.finished) {
    if (!template_has_finished && (works.size() > 1 || binding.destination(cluster) == nullptr ||
                                   !binding.evictions.empty())) {
      record[cluster] = count;
    }
  }
  if (record != recorded) {
    progress.record =
        steps::annotate(k_hub, binding.type(), binding.object, k_finished_parts_annotation,
                        kubeio::to_text(record), "a part of its Job has finished");
  }
  return progress;
}

}  // namespace core
