#include "core/execution/withdrawal.hpp"

#include <algorithm>

#include "core/api/binding.hpp"
#include "core/api/condition.hpp"
#include "core/api/kinds.hpp"
#include "core/api/names.hpp"
#include "core/execution/marks.hpp"
#include "core/execution/member_object.hpp"
#include "core/runtime/steps.hpp"

namespace core {
namespace {

Json unmarking_patch() {
  Json patch;
  for (const char* key :
       {k_managed_label, k_work_id_label, k_binding_id_label, k_cluster_binding_id_label,
        k_policy_id_label, k_cluster_policy_id_label}) {
    patch["metadata"]["labels"][key] = nullptr;
  }
  for (const char* key :
       {k_work_name_annotation, k_work_namespace_annotation, k_conflict_annotation,
        k_template_uid_annotation, k_template_generation_annotation, k_managed_labels_annotation,
        k_managed_annotations_annotation, k_binding_namespace_annotation, k_binding_name_annotation,
        k_cluster_binding_name_annotation, k_policy_namespace_annotation, k_policy_name_annotation,
        k_cluster_policy_name_annotation}) {
    patch["metadata"]["annotations"][key] = nullptr;
  }
  return patch;
}

Step unmarking(const Site& member, const MemberObject& found) {
  return steps::patch(member, found.ref.type, *found.live, unmarking_patch(),
                      "it stays, and is no longer Karmada's");
}

bool has_marks(const Object& object) {
  static const Json k_marks = unmarking_patch()["metadata"];
  const auto has_any = [](const Json& entries, const Json& keys) {
    for (const auto& [key, value] : entries.items()) {
      if (keys.contains(key)) {
        return true;
      }
    }
    return false;
  };
  return has_any(object.meta().labels, k_marks["labels"]) ||
         has_any(object.meta().annotations, k_marks["annotations"]);
}

/// An object outlives the API version that it was made with.
Observed<MemberObject> find_in_any_version(View& view, const Site& member, const Object& manifest,
                                           Keep keep) {
  auto found = find_on_member(view, member, manifest, keep);
  const auto apis = view.discovery(member);
  if (!found.is_absent() || !apis.is_present()) {
    return found;
  }
  const std::string group = ResourceType{manifest.text("apiVersion")}.group();
  for (const auto& resource : (*apis)->resources) {
    if (resource.type.kind == manifest.text("kind") && resource.type.group() == group) {
      Json renamed = manifest.json();
      renamed["apiVersion"] = resource.type.api_version;
      return find_on_member(view, member, Object(std::move(renamed)), keep);
    }
  }
  return find_unlisted(view, member, manifest, keep);
}

Plan await_gone(View& view, const Site& member, const Work& work, Keep keep) {
  Plan plan;
  for (const Object& manifest : work.manifests) {
    const auto found = find_in_any_version(view, member, manifest, keep);
    if (found.is_present() && found->live && is_managed_by(*found->live, work)) {
      plan.await({{.cluster = member.cluster,
                   .object = describe(found->ref),
                   .cause = "it is still terminating, and its replacement waits for that"}});
    }
  }
  return plan;
}

}  // namespace

Plan withdraw(View& view, const Site& member, const Work& work, Keep keep) {
  Plan plan;
  for (const Object& manifest : work.manifests) {
    const auto found = find_in_any_version(view, member, manifest, keep);
    if (found.is_unknown()) {
      plan.await(found.unknown());
    }
    if (!found.is_present() || !found->live || found->live->is_terminating() ||
        !is_managed_by(*found->live, work)) {
      continue;
    }
    const ResourceType& type = found->ref.type;
    plan.steps.push_back(work.preserve
                             ? unmarking(member, *found)
                             : steps::remove(member, type, *found->live, "its Work is withdrawn"));
  }
  return plan;
}

Plan unmark(View& view, const Site& member, const Work& work, Keep keep) {
  Plan plan;
  for (const Object& manifest : work.manifests) {
    const auto found = find_in_any_version(view, member, manifest, keep);
    if (found.is_unknown()) {
      plan.await(found.unknown());
    }
    if (!found.is_present() || !found->live || found->live->is_terminating()) {
      continue;
    }
    const Object& live = *found->live;
    if (is_managed_by(live, work) ||
        (live.label(k_managed_label).empty() && may_be_applied(work) && has_marks(live))) {
      plan.steps.push_back(unmarking(member, *found));
    }
  }
  return plan;
}

bool may_be_applied(const Work& work) {
  const auto applied = find_condition(work.object, "Applied");
  return !applied || applied->status != "False" ||
         kubeio::has(work.object.json(), "status.manifestStatuses");
}

Plan finish_work(View& view, const Site& member, const Work& work, Keep keep) {
  if (!work.object.has_finalizer(k_work_finalizer)) {
    return {};
  }
  Plan plan = withdraw(view, member, work, keep);
  if (plan.is_settled() && !work.object.annotation(k_await_gone_annotation).empty()) {
    plan = await_gone(view, member, work, keep);
  }
  if (plan.is_settled()) {
    // An agent may update its Works, and may not patch them.
    auto finalizers = work.object.meta().finalizers;
    std::erase(finalizers, k_work_finalizer);
    Json released = work.object.json();
    released["metadata"]["finalizers"] = finalizers;
    plan.steps.push_back(steps::update(k_hub, kinds::k_work, work.object, released,
                                       "its objects are off the member"));
  }
  return plan;
}

}  // namespace core
