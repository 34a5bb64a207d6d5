#include "core/controllers/placement/job_moves.hpp"

#include "core/api/work_name.hpp"
#include "core/helper/find_template.hpp"
#include "core/removal/jobs.hpp"

namespace core {

Required<JobState> read_job_state(View& view, const Binding& binding) {
  JobState job;
  if (!binding.resource.is(kinds::k_job)) {
    return job;
  }
  const auto resource = template_of(view, binding);
  if (resource.is_unknown()) {
    return resource.unknown();
  }
  for (const TargetCluster& target : binding.clusters) {
    const auto work =
        view.get(k_control_plane, work_ref(target.name, binding), ReadMode::watch_all);
    if (work.is_unknown()) {
      return work.unknown();
    }
    const bool is_own = work.is_present() && work->label(binding.id_label()) == binding.id;
    if (removal::has_finished_on(binding, target.name) ||
        (is_own && removal::has_finished_job(*work))) {
      job.finished_on.push_back(target.name);
    }
  }
  job.has_completions = resource.is_present() && kubeio::has(resource->json(), "spec.completions");
  // A divided Job is finished only when its template says so, because the parts on its current
  // clusters may not add up to all of its completions.
  const bool has_parts = job.has_completions && binding.divides_replicas();
  const bool is_finished_everywhere =
      !job.finished_on.empty() && job.finished_on.size() == binding.clusters.size();
  job.is_finished = (resource.is_present() && removal::is_finished_job(*resource)) ||
                    (!has_parts && is_finished_everywhere);
  return job;
}

std::optional<std::string> why_job_cannot_move(const JobState& job,
                                               const ScheduleRequest& schedule_request,
                                               const std::vector<TargetCluster>& after) {
  const bool gains_cluster = !target_names(after, schedule_request.current).empty();
  bool drops_finished = false;
  bool drops_running = false;
  for (const std::string& dropped : target_names(schedule_request.current, after)) {
    (job.is_finished_on(dropped) ? drops_finished : drops_running) = true;
  }
  // A Job that is to run on every cluster of a set also runs on one that joins the set.
  const bool runs_everywhere = !schedule_request.is_divided() &&
                               schedule_request.placement.spreads.empty() &&
                               !schedule_request.current.empty();
  // When a divided Job gains a cluster, that cluster gets only the completions that no other has.
  const bool splits_completions = schedule_request.is_divided() && job.has_completions;
  const bool drops_finished_run = drops_finished && !splits_completions;
  const bool moves_finished_job = job.is_finished && (drops_finished || !runs_everywhere);
  const bool starts_again = gains_cluster && (drops_finished_run || moves_finished_job);
  // With no cluster left, the binding would forget that its Job has finished.
  if (starts_again || (after.empty() && drops_finished_run)) {
    return "the Job has finished, and is not started again";
  }
  // A running Job's completions cannot grow, so only a new cluster can take over an evicted part.
  // If a user removes the cluster instead, the binding controller lets the part finish there.
  if (schedule_request.evicting && splits_completions && drops_running && !gains_cluster) {
    return "the Job's other clusters cannot take over the completions that run on this one";
  }
  return std::nullopt;
}

}  // namespace core
