#include "core/operations/attach/cancel_detach.hpp"

#include <map>

#include "core/api/binding.hpp"
#include "core/controllers/binding/recreate_work.hpp"
#include "core/engine/plan/steps.hpp"
#include "core/helper/json_edit.hpp"
#include "core/operations/attach/adoption.hpp"
#include "core/operations/detach/keep_workloads.hpp"
#include "core/operations/detach/preview.hpp"
#include "core/operations/detach/report.hpp"

namespace core {
namespace {

constexpr const char* k_called_off = "the unfinished detach is cancelled";

/// Claims the preserved member objects that have lost Karmada's managed label in the detach.
/// Otherwise the restored Work would report a conflict with its own object.
Plan take_back(View& view, const Site& member, const Work& work) {
  const auto applied = find_condition(work.object, "Applied");
  const bool was_ours = (applied && applied->status == "True") ||
                        kubeio::has(work.object.json(), "status.manifestStatuses");
  Plan plan;
  for (const Object& manifest : work.preserve&& was_ours ? work.manifests : Objects()) {
    const auto found = find_on_member(view, member, manifest, Keep::once);
    if (found.is_unknown()) {
      plan.await(found.unknown());
    } else if (found.is_present() && found->live && found->live->label(k_managed_label).empty()) {
      plan.steps.push_back(claim_for(member, *found, work));
    }
  }
  return plan;
}

/// The Work without the changes that the detach made to it.
Json as_before(const Work& work, bool preserve) {
  Json body = work.object.json();
  body["spec"]["preserveResourcesOnDeletion"] = preserve;
  auto finalizers = work.object.meta().finalizers;
  std::erase(finalizers, k_hold_finalizer);
  body["metadata"]["finalizers"] = finalizers;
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
  Json body = as_before(work, preserve);
  body["metadata"]["finalizers"] = Json::array({k_work_finalizer});
  return next_rescue_step({.work = Object(std::move(body))}).value();
}

/// The next write for a Work that has the detach finalizer. A Work that is not terminating is
/// restored in place. A terminating Work loses that finalizer. If the Work is still wanted, its
/// temporary Work is created first.
Plan release_held(View& view, const Enrolment& enrolment, const Work& work,
                  bool has_temporary_work) {
  const auto seen = binding_of_work(view, work.object, Keep::once);
  if (seen.is_unknown()) {
    return Plan::awaiting(seen.unknown());
  }
  const auto binding = seen.is_present() ? std::optional(read_binding(*seen)) : std::nullopt;
  const bool preserve = binding && binding->preserve;
  const bool is_wanted = binding ? !seen->is_terminating() && binding->wants_work_in(enrolment.name)
                                 : !work.object.meta().owners.empty();
  if (Plan plan = is_wanted ? take_back(view, enrolment.member, work) : Plan();
      !plan.is_settled()) {
    return plan;
  }
  if (!work.object.is_terminating()) {
    return Plan::of(
        steps::update(k_hub, kinds::k_work, work.object, as_before(work, preserve), k_called_off));
  }
  if (is_wanted && !has_temporary_work) {
    return Plan::of(create_temporary_work(work, preserve));
  }
  std::vector<std::string> finalizers = {k_hold_finalizer};
  if (is_wanted) {
    // Otherwise the execution controller would delete or release the member objects.
    finalizers.emplace_back(k_work_finalizer);
  }
  return Plan::of(
      steps::remove_finalizers(k_hub, kinds::k_work, work.object, finalizers, k_called_off));
}

/// The next write that recreates a Work from its temporary Work.
Plan remake(const Copies& copies) {
  if (auto step = next_rescue_step(copies)) {
    return Plan::of(std::move(*step));
  }
  if (!copies.work || !copies.work->is_terminating()) {
    return {};
  }
  return Plan::waiting({.cluster = k_hub.cluster,
                        .object = describe(copies.work->ref(kinds::k_work)),
                        .cause = "it cannot be recreated, since a finalizer blocks its deletion",
                        .next = "run the same command again once the Work is deleted"});
}

Plan call_off(View& view, const Enrolment& enrolment) {
  const auto cluster = view.get(k_hub, {kinds::k_cluster, "", enrolment.name}, Keep::once);
  const auto works =
      view.list(k_hub, {kinds::k_work, execution_namespace(enrolment.name)}, Keep::current);
  Plan plan;
  // A user who may not list Works cannot have started a detach, so a denied list is not an error.
  if (works.has_failed() && !kubeio::is_denied(works.unknown().error)) {
    return plan.await(works.unknown());
  }
  std::map<std::string, Copies> by_name;
  for (const Object& work : works.is_present() ? *works : Objects()) {
    const std::string& original = work.annotation(k_stand_in_annotation);
    if (original.empty() || work.has_finalizer(k_hold_finalizer)) {
      by_name[work.name()].work = work;
    } else {
      by_name[original].stand_in = work;
    }
  }
  for (const auto& [name, copies] : by_name) {
    if (copies.work && copies.work->has_finalizer(k_hold_finalizer)) {
      plan.merge(
          release_held(view, enrolment, read_work(*copies.work), copies.stand_in.has_value()));
    } else if (copies.stand_in) {
      plan.merge(remake(copies));
    }
  }
  if (plan.is_settled() && works.is_present() && cluster.is_present() &&
      !cluster->annotation(k_keep_annotation).empty()) {
    plan.steps.push_back(steps::patch(
        k_hub, kinds::k_cluster, *cluster,
        {{"metadata", {{"annotations", {{k_keep_annotation, nullptr}}}}}}, k_called_off));
  }
  return plan;
}

}  // namespace

Stage call_off_detach(const Enrolment& enrolment) {
  return {.title = "Cancelling any unfinished detach",
          .decide = [=](View& view) { return call_off(view, enrolment); },
          .limit = 1min};
}

}  // namespace core
