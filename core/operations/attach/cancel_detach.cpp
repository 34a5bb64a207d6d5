#include "core/operations/attach/cancel_detach.hpp"

#include <map>

#include "core/api/binding.hpp"
#include "core/controllers/binding/recreate_work.hpp"
#include "core/engine/plan/steps.hpp"
#include "core/helper/find_binding.hpp"
#include "core/helper/json_edit.hpp"
#include "core/helper/object_edit.hpp"
#include "core/operations/attach/adoption.hpp"
#include "core/operations/detach/keep_workloads.hpp"
#include "core/operations/detach/report.hpp"
#include "core/works/work_report.hpp"

namespace core {
namespace {

constexpr const char* k_detach_cancelled = "the unfinished detach is cancelled";

/// Claims the preserved member objects that have lost Karmada's managed label in the detach.
/// Otherwise the restored Work would report a conflict with its own object.
Plan reclaim_member_objects(View& view, const Endpoint& member, const Work& work) {
  const bool was_ours = is_condition_true(work.object, k_applied_condition) ||
                        kubeio::has(work.object.json(), "status.manifestStatuses");
  if (!work.preserve || !was_ours) {
    return {};
  }
  Plan plan;
  for (const Object& manifest : work.manifests) {
    const auto found = find_on_member(view, member, manifest, ReadMode::once);
    if (found.is_unknown()) {
      plan.await(found.unknown());
    } else if (found.is_present() && found->live && found->live->label(k_managed_label).empty()) {
      plan.steps.push_back(claim_for_work(member, *found, work));
    }
  }
  return plan;
}

/// The Work without the changes that the detach made to it.
Json without_detach_changes(const Work& work, bool preserve) {
  Json body = work.object.json();
  body["spec"]["preserveResourcesOnDeletion"] = preserve;
  set_finalizer(body, k_detach_finalizer, false);
  erase_at(body, "metadata.annotations", {k_preserved_late_annotation});
  for (std::size_t i = 0; i < work.manifests.size(); ++i) {
    erase_at(body["spec"]["workload"]["manifests"][i], "metadata.labels",
             {unchecked_label(work).c_str()});
  }
  return body;
}

/// A terminating Work cannot be restored, and Karmada does not notice when a Work is deleted. So
/// the Work is recreated in the way that `rescue` does it: from a temporary Work, which tracks the
/// member object in the meantime.
Step create_temporary_work(const Work& work, bool preserve) {
  Json body = without_detach_changes(work, preserve);
  body["metadata"]["finalizers"] = Json::array({k_work_finalizer});
  return next_recreation_step({.work = Object(std::move(body))}).value();
}

/// The next write for a Work that has the detach finalizer. A Work that is not terminating is
/// restored in place. A terminating Work loses that finalizer. If the Work is still wanted, its
/// temporary Work is created first.
Plan restore_held_work(View& view, const ClusterRegisterOptions& options, const Work& work,
                       bool has_temporary_work) {
  const auto seen = binding_of_work(view, work.object, ReadMode::once);
  if (seen.is_unknown()) {
    return Plan::awaiting(seen.unknown());
  }
  const auto binding = seen.is_present() ? std::optional(read_binding(*seen)) : std::nullopt;
  const bool preserve = binding && binding->preserve;
  const bool is_wanted = binding ? !seen->is_terminating() && binding->wants_work_in(options.name)
                                 : !work.object.meta().owners.empty();
  if (Plan plan = is_wanted ? reclaim_member_objects(view, options.member, work) : Plan();
      !plan.is_settled()) {
    return plan;
  }
  if (!work.object.is_terminating()) {
    return Plan::of(steps::update(k_control_plane, kinds::k_work, work.object,
                                  without_detach_changes(work, preserve), k_detach_cancelled));
  }
  if (is_wanted && !has_temporary_work) {
    return Plan::of(create_temporary_work(work, preserve));
  }
  std::vector<std::string> finalizers = {k_detach_finalizer};
  if (is_wanted) {
    // Otherwise the execution controller would delete or release the member objects.
    finalizers.emplace_back(k_work_finalizer);
  }
  return Plan::of(steps::remove_finalizers(k_control_plane, kinds::k_work, work.object, finalizers,
                                           k_detach_cancelled));
}

/// The next write that recreates a Work from its temporary Work.
Plan recreate_from_temporary_work(const WorkPair& work_pair) {
  if (auto step = next_recreation_step(work_pair)) {
    return Plan::of(std::move(*step));
  }
  if (!work_pair.work || !work_pair.work->is_terminating()) {
    return {};
  }
  return Plan::waiting({.cluster = k_control_plane.cluster,
                        .object = describe(work_pair.work->ref(kinds::k_work)),
                        .cause = "it cannot be recreated, since a finalizer blocks its deletion",
                        .next = "run the same command again once the Work is deleted"});
}

Plan cancel_detach(View& view, const ClusterRegisterOptions& options) {
  const auto cluster =
      view.get(k_control_plane, {kinds::k_cluster, "", options.name}, ReadMode::once);
  const auto works = view.list(k_control_plane, {kinds::k_work, execution_namespace(options.name)},
                               ReadMode::watch);
  Plan plan;
  // A user who may not list Works cannot have started a detach, so a denied list is not an error.
  if (works.has_failed() && !kubeio::is_denied(works.unknown().error)) {
    return plan.await(works.unknown());
  }
  std::map<std::string, WorkPair> by_name;
  for (const Object& work : works.is_present() ? *works : Objects()) {
    if (is_temporary_work(work) && !work.has_finalizer(k_detach_finalizer)) {
      by_name[original_work_name(work)].temporary_work = work;
    } else {
      by_name[work.name()].work = work;
    }
  }
  for (const auto& [name, work_pair] : by_name) {
    if (work_pair.work && work_pair.work->has_finalizer(k_detach_finalizer)) {
      plan.merge(restore_held_work(view, options, read_work(*work_pair.work),
                                   work_pair.temporary_work.has_value()));
    } else if (work_pair.temporary_work) {
      plan.merge(recreate_from_temporary_work(work_pair));
    }
  }
  const bool are_works_restored = works.is_present() && plan.is_settled();
  if (are_works_restored && cluster.is_present() &&
      !cluster->annotation(k_keep_annotation).empty()) {
    plan.steps.push_back(steps::patch(
        k_control_plane, kinds::k_cluster, *cluster,
        {{"metadata", {{"annotations", {{k_keep_annotation, nullptr}}}}}}, k_detach_cancelled));
  }
  return plan;
}

}  // namespace

Phase cancel_detach_phase(const ClusterRegisterOptions& options) {
  return {.title = "Cancelling any unfinished detach",
          .reconcile = [=](View& view) { return cancel_detach(view, options); },
          .limit = 1min};
}

}  // namespace core
