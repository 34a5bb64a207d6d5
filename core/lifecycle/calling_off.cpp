#include "core/lifecycle/calling_off.hpp"

#include <map>
#include <memory>

#include "core/api/binding.hpp"
#include "core/lifecycle/adoption.hpp"
#include "core/lifecycle/keeping.hpp"
#include "core/lifecycle/preview.hpp"
#include "core/runtime/steps.hpp"

namespace core {
namespace {

constexpr const char* k_called_off = "the detach is called off";

using Successors = std::map<std::string, Object>;

/// Without this, the Work would find an object that is not its own.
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

/// The Work as it was before the detach held it.
Json as_before(const Work& work, bool preserve) {
  Json body = work.object.json();
  body["spec"]["preserveResourcesOnDeletion"] = preserve;
  auto finalizers = work.object.meta().finalizers;
  std::erase(finalizers, k_hold_finalizer);
  body["metadata"]["finalizers"] = finalizers;
  return body;
}

Object successor_of(const Work& work, bool preserve) {
  Json body = as_before(work, preserve);
  body.erase("status");
  for (const char* key : {"uid", "resourceVersion", "generation", "creationTimestamp",
                          "managedFields", "deletionTimestamp", "deletionGracePeriodSeconds"}) {
    body["metadata"].erase(key);
  }
  body["metadata"]["finalizers"] = Json::array({k_work_finalizer});
  return Object(std::move(body));
}

/// Karmada does not notice that a Work has gone, so each is made again from its held copy.
Plan remake(View& view, const Successors& successors) {
  Plan plan;
  for (const auto& [name, successor] : successors) {
    const ObjectRef ref = successor.ref(kinds::k_work);
    const auto seen = view.get(k_hub, ref, Keep::current);
    if (seen.is_absent()) {
      plan.steps.push_back(steps::create(k_hub, kinds::k_work, successor.json(), k_called_off));
    } else if (seen.is_unknown()) {
      plan.await(seen.unknown());
    } else if (seen->is_terminating()) {
      plan.waits.push_back({.cluster = k_hub.cluster,
                            .object = describe(ref),
                            .cause = "it cannot be made again while a finalizer holds it",
                            .next = "once it has gone, edit its template"});
    }
  }
  return plan;
}

Plan release_held(View& view, const Enrolment& enrolment, const Work& work,
                  Successors& successors) {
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
  std::vector<std::string> finalizers = {k_hold_finalizer};
  if (is_wanted) {
    finalizers.emplace_back(k_work_finalizer);  // Or its executor would withdraw the objects.
    successors[work.object.name()] = successor_of(work, preserve);
  }
  return Plan::of(
      steps::remove_finalizers(k_hub, kinds::k_work, work.object, finalizers, k_called_off));
}

Plan call_off(View& view, const Enrolment& enrolment, Successors& successors) {
  const auto cluster = view.get(k_hub, {kinds::k_cluster, "", enrolment.name}, Keep::once);
  const auto works =
      view.list(k_hub, {kinds::k_work, execution_namespace(enrolment.name)}, Keep::once);
  Plan plan;
  // Someone who may only attach clusters has begun no detach.
  if (works.has_failed() && !kubeio::is_denied(works.unknown().error)) {
    return plan.await(works.unknown());
  }
  for (const Object& work : works.is_present() ? *works : Objects()) {
    if (work.has_finalizer(k_hold_finalizer)) {
      plan.merge(release_held(view, enrolment, read_work(work), successors));
    }
  }
  if (plan.is_settled() && works.is_present() && cluster.is_present() &&
      !cluster->annotation(k_keep_annotation).empty()) {
    plan.steps.push_back(steps::patch(
        k_hub, kinds::k_cluster, *cluster,
        {{"metadata", {{"annotations", {{k_keep_annotation, nullptr}}}}}}, k_called_off));
  }
  if (plan.is_settled() && !successors.empty()) {
    plan.then = {{.title = "Making its Works again",
                  .decide = [successors](View& later) { return remake(later, successors); },
                  .limit = 30s}};
  }
  return plan;
}

}  // namespace

Stage call_off_detach(const Enrolment& enrolment) {
  // Once a Work is released, only this remembers it.
  const auto successors = std::make_shared<Successors>();
  return {.title = "Calling off an unfinished detach",
          .decide = [=](View& view) { return call_off(view, enrolment, *successors); },
          .limit = 1min};
}

}  // namespace core
