#include "core/controllers/execution/delete_resources.hpp"

#include <algorithm>

#include "core/api/binding.hpp"
#include "core/api/condition.hpp"
#include "core/api/kinds.hpp"
#include "core/api/names.hpp"
#include "core/api/well_known_labels.hpp"
#include "core/engine/plan/events.hpp"
#include "core/engine/plan/steps.hpp"
#include "core/helper/member_object.hpp"
#include "core/helper/object_edit.hpp"
#include "core/removal/requested.hpp"
#include "core/works/work_report.hpp"

namespace core {
namespace {

/// A merge patch that removes all of Karmada's labels and annotations from a member object.
Json metadata_removal_patch() {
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

Step metadata_removal_step(const Endpoint& member, const MemberObject& found,
                           const Object& manifest) {
  Json patch = metadata_removal_patch();
  for (const auto& [key, value] : kubeio::map_at(manifest.json(), "metadata.labels")) {
    if (key.starts_with(k_unchecked_label_prefix)) {
      patch["metadata"]["labels"][key] = value;
    }
  }
  return steps::patch(member, found.ref.type, *found.live, patch,
                      "it is preserved on the member, and Karmada no longer manages it");
}

bool has_karmada_metadata(const Object& object) {
  static const Json k_karmada_metadata = metadata_removal_patch()["metadata"];
  const auto has_any = [](const Json& entries, const Json& keys) {
    for (const auto& [key, value] : entries.items()) {
      if (keys.contains(key)) {
        return true;
      }
    }
    return false;
  };
  return has_any(object.meta().labels, k_karmada_metadata["labels"]) ||
         has_any(object.meta().annotations, k_karmada_metadata["annotations"]);
}

/// Waits until none of the Work's member objects exists any more.
Plan await_gone(View& view, const Endpoint& member, const Work& work, ReadMode read_mode) {
  Plan plan;
  for (const Object& manifest : work.manifests) {
    const auto found = find_in_any_version(view, member, manifest, read_mode);
    if (found.is_present() && found->live && is_managed_by(*found->live, work)) {
      plan.await(
          {{.cluster = member.cluster,
            .object = describe(found->ref),
            .cause =
                "it is still terminating, and its replacement cannot start until it is gone"}});
    }
  }
  return plan;
}

}  // namespace

Plan delete_resources(View& view, const Endpoint& member, const Work& work, ReadMode read_mode) {
  Plan plan;
  for (const Object& manifest : work.manifests) {
    const auto found = find_in_any_version(view, member, manifest, read_mode);
    if (found.is_unknown()) {
      plan.await(found.unknown());
    }
    if (!is_active(found) || !is_managed_by(*found->live, work)) {
      continue;
    }
    const auto verdict = removal::judge_objects_of(work.object);
    if (work.preserve) {
      if (has_karmada_metadata(*found->live)) {
        plan.steps.push_back(metadata_removal_step(member, *found, manifest));
      }
    } else if (verdict.allows()) {
      plan.steps.push_back(removal::delete_copy(verdict, member, found->ref.type, *found->live));
    } else {
      plan.await({{.cluster = member.cluster,
                   .object = describe(found->ref),
                   .cause = "it stays: " + verdict.why()}});
    }
  }
  return plan;
}

Plan remove_karmada_metadata(View& view, const Endpoint& member, const Work& work,
                             ReadMode read_mode) {
  Plan plan;
  for (const Object& manifest : work.manifests) {
    const auto found = find_in_any_version(view, member, manifest, read_mode);
    if (found.is_unknown()) {
      plan.await(found.unknown());
    }
    if (!is_active(found)) {
      continue;
    }
    const Object& live = *found->live;
    if (has_karmada_metadata(live) &&
        (is_managed_by(live, work) ||
         (live.label(k_managed_label).empty() && may_be_applied(work)))) {
      plan.steps.push_back(metadata_removal_step(member, *found, manifest));
    }
  }
  return plan;
}

Plan finalize_work(View& view, const Endpoint& member, const Work& work, ReadMode read_mode) {
  if (!work.object.has_finalizer(k_work_finalizer)) {
    return {};
  }
  Plan plan = delete_resources(view, member, work, read_mode);
  if (plan.is_settled() && !work.object.annotation(k_await_gone_annotation).empty()) {
    plan = await_gone(view, member, work, read_mode);
  }
  if (plan.is_settled()) {
    plan.steps.push_back(
        update_work_finalizer(work.object, k_work_finalizer, false,
                              "the Work no longer manages any object on the member"));
  }
  return plan;
}

Plan force_remove_finalizer(View& view, const Object& work, const ResourceType& type,
                            const Object& involved_object, const std::string& reason) {
  const Event event{"ObjectsMayRemain",
                    "Removed the finalizer of " + describe(work.ref(kinds::k_work)) + ": " + reason,
                    true};
  return {.steps = {steps::remove_finalizers(k_control_plane, kinds::k_work, work,
                                             {k_work_finalizer}, reason)},
          .events = {event_step(type, involved_object, event, view.now())}};
}

}  // namespace core
