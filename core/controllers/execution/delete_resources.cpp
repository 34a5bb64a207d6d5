#include "core/controllers/execution/delete_resources.hpp"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "core/api/binding.hpp"
#include "core/api/kinds.hpp"
#include "core/api/names.hpp"
#include "core/api/well_known_labels.hpp"
#include "core/engine/plan/events.hpp"
#include "core/engine/plan/steps.hpp"
#include "core/helper/detach_labels.hpp"
#include "core/helper/member_object.hpp"
#include "core/helper/object_edit.hpp"
#include "core/removal/detach.hpp"
#include "core/removal/requested.hpp"
#include "core/works/work_report.hpp"

namespace core {
namespace {

constexpr auto k_karmada_labels =
    std::to_array({k_managed_label, k_work_id_label, k_binding_id_label, k_cluster_binding_id_label,
                   k_policy_id_label, k_cluster_policy_id_label});
constexpr auto k_karmada_annotations = std::to_array(
    {k_work_name_annotation, k_work_namespace_annotation, k_conflict_annotation,
     k_template_uid_annotation, k_template_generation_annotation, k_managed_labels_annotation,
     k_managed_annotations_annotation, k_binding_namespace_annotation, k_binding_name_annotation,
     k_cluster_binding_name_annotation, k_policy_namespace_annotation, k_policy_name_annotation,
     k_cluster_policy_name_annotation});

/// Removes all of Karmada's labels and annotations from a member object.
Step metadata_removal_step(const Endpoint& member, const MemberObject& found,
                           const Object& manifest) {
  Json patch;
  for (const char* key : k_karmada_labels) {
    patch["metadata"]["labels"][key] = nullptr;
  }
  for (const char* key : k_karmada_annotations) {
    patch["metadata"]["annotations"][key] = nullptr;
  }
  for (const auto& [key, value] : kubeio::map_at(manifest.json(), "metadata.labels")) {
    if (key.starts_with(k_unchecked_label_prefix)) {
      patch["metadata"]["labels"][key] = value;
    }
  }
  return steps::patch(member, found.ref.type, *found.live, patch,
                      "it is preserved on the member, and Karmada no longer manages it");
}

bool has_karmada_metadata(const Object& object) {
  const auto has_any = [](const Json& entries, const auto& keys) {
    return std::any_of(keys.begin(), keys.end(),
                       [&](const char* key) { return entries.contains(key); });
  };
  return has_any(object.meta().labels, k_karmada_labels) ||
         has_any(object.meta().annotations, k_karmada_annotations);
}

/// Waits until none of the Work's member objects exists any more.
Plan await_gone(View& view, const Endpoint& member, const Work& work) {
  Plan plan;
  for (const Object& manifest : work.manifests) {
    const auto found = find_in_any_version(view, member, manifest, ReadMode::watch_all);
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

/// Calls `delete_resources` for a terminating Work, and then removes the Work's finalizer.
Plan finalize_work(View& view, const Endpoint& member, const Work& work) {
  if (!work.object.has_finalizer(k_work_finalizer)) {
    return {};
  }
  Plan plan = delete_resources(view, member, work, ReadMode::watch_all);
  if (plan.is_settled() && !work.object.annotation(k_await_gone_annotation).empty()) {
    plan = await_gone(view, member, work);
  }
  if (plan.is_settled()) {
    plan.steps.push_back(
        update_work_finalizer(work.object, k_work_finalizer, false,
                              "the Work no longer manages any object on the member"));
  }
  return plan;
}

/// `finalize_work` for a Work whose Cluster is terminating too. An object that holds data stays on
/// the member, and an Event names it. That check is skipped for a Work that musterctl's `unjoin` or
/// `unregister` holds, since the command has already checked it.
Plan finalize_work_of_deleted_cluster(View& view, const Endpoint& member, Work work,
                                      const Cluster& cluster) {
  // A Work can be created so late that a detach with --keep-workloads has not seen it. The
  // annotation on the Cluster preserves that Work's objects too.
  work.preserve = work.preserve || (cluster.object.annotation(k_keep_annotation) == "true" &&
                                    !is_impersonator_work(work));
  const bool needs_verdict = !work.preserve && !work.object.has_finalizer(k_detach_finalizer) &&
                             !is_impersonator_work(work);
  Plan plan;
  for (const Object& manifest : needs_verdict ? work.manifests : Objects()) {
    const auto found = find_in_any_version(view, member, manifest, ReadMode::watch_all);
    if (found.is_unknown()) {
      return Plan::awaiting(found.unknown());
    }
    if (!is_active(found) || !is_managed_by(*found->live, work)) {
      continue;
    }
    const auto verdict = removal::judge_for_deleted_cluster(view, member, cluster.name, manifest);
    if (verdict.is_unknown()) {
      return Plan::awaiting(verdict.unknown());
    }
    if (!verdict->allows()) {
      work.preserve = true;
      const Event event{"VolumeKept",
                        fmt::format("{} stays on {}: {}", describe_manifest(manifest), cluster.name,
                                    verdict->why()),
                        true};
      plan.events.push_back(event_step(kinds::k_cluster, cluster.object, event, view.now()));
    }
  }
  return plan.merge(finalize_work(view, member, work));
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
    const bool may_have_lost_label = live.label(k_managed_label).empty() && may_be_applied(work);
    if (has_karmada_metadata(live) && (is_managed_by(live, work) || may_have_lost_label)) {
      plan.steps.push_back(metadata_removal_step(member, *found, manifest));
    }
  }
  return plan;
}

Plan reconcile_terminating_work(View& view, const Endpoint& member, const Work& work,
                                const Cluster& cluster, const Guards& guards) {
  if (cluster.object.is_terminating() && guards.keeps_data) {
    return finalize_work_of_deleted_cluster(view, member, work, cluster);
  }
  Plan plan = finalize_work(view, member, work);
  for (const Step& step : plan.steps) {
    if (const auto last = view.last_write_result(step.endpoint, step.write.ref);
        step.endpoint != k_control_plane && last && !last->result) {
      const Event event{
          "WithdrawFailed",
          fmt::format("{} stays on {} because deleting it failed, and will be tried again: {}",
                      describe(step.write.ref), cluster.name, last->result.error().cause),
          true};
      plan.events.push_back(event_step(kinds::k_work, work.object, event, view.now()));
    }
  }
  // The garbage collector deletes a namespace's Works without an Event, so the Event is added here.
  const auto& owners = work.object.meta().owners;
  const bool is_for_namespace = !owners.empty() && owners.front().kind == kinds::k_namespace.kind;
  if (guards.emits_deletion_events && is_for_namespace && !plan.steps.empty() &&
      !cluster.object.is_terminating()) {
    const Event event{"WorkDeleted", fmt::format("Withdrew Namespace {}: its Work ({}) is deleted",
                                                 owners.front().name, work.object.uid())};
    plan.events.push_back(event_step(kinds::k_cluster, cluster.object, event, view.now()));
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
