#include "core/controllers/execution/apply.hpp"

#include <fmt/core.h>

#include "core/api/condition.hpp"
#include "core/api/well_known_labels.hpp"
#include "core/controllers/execution/admitted_fields.hpp"
#include "core/controllers/execution/contested_fields.hpp"
#include "core/controllers/execution/unlabelled_objects.hpp"
#include "core/engine/plan/steps.hpp"
#include "core/helper/json_edit.hpp"
#include "core/helper/member_object.hpp"
#include "core/helper/served_type.hpp"
#include "core/removal/jobs.hpp"
#include "core/works/work_report.hpp"
#include "kubeio/base/text.hpp"

namespace core {
namespace {

/// For a moment after a CRD changes, the API server still prunes objects by the old schema.
constexpr Duration k_schema_lag = 2s;

/// Whether two versions of an object agree in everything that a manifest controls: labels,
/// annotations, and every top-level field other than metadata and status.
bool has_same_content(const Json& a, const Json& b) {
  for (const Json* side : {&a, &b}) {
    for (const auto& [key, value] : side->items()) {
      if (key != "metadata" && key != "status" && a[key] != b[key]) {
        return false;
      }
    }
  }
  return kubeio::is_same_map(at(a, "metadata.labels"), at(b, "metadata.labels")) &&
         kubeio::is_same_map(at(a, "metadata.annotations"), at(b, "metadata.annotations"));
}

/// Copies into `desired` the labels or annotations at `path` that were added on the member. The
/// annotation named `list` has the keys that came from an earlier manifest, which are not copied.
void keep_entries(Json& desired, const Object& live, const char* path, const char* list) {
  if (at(desired, path) == at(live.json(), path)) {
    return;
  }
  const auto ours = kubeio::split(live.annotation(list), ',');
  for (const auto& [key, value] : kubeio::map_at(live.json(), path)) {
    if (!kubeio::contains(ours, key)) {
      object_at(desired, path).emplace(key, value);
    }
  }
}

/// The body for an update of `live`: the manifest, plus the member's metadata and status and the
/// fields that the kind's `Retain` keeps.
Result<Json> merge_with_live(const Object& manifest, const Object& live,
                             const Interpreter& interpreter) {
  Json desired = manifest.json();
  for (const char* key : {"resourceVersion", "finalizers", "ownerReferences"}) {
    copy_at(desired, live.json(), "metadata", key);
  }
  keep_entries(desired, live, "metadata.labels", k_managed_labels_annotation);
  keep_entries(desired, live, "metadata.annotations", k_managed_annotations_annotation);
  if (const auto kept = interpreter.retain ? interpreter.retain(desired, live) : Result<>();
      !kept) {
    return fail(kept.error());
  }
  // Without a status subresource, an update that lacks the status would erase it.
  if (!desired.contains("status")) {
    copy_at(desired, live.json(), "", "status");
  }
  object_at(desired, "metadata")["uid"] = live.uid();
  return desired;
}

/// Chooses between `update`, a server-side dry run of it, and no write. Returns `nullopt` if the
/// update would change nothing.
///
/// The member object differs from the manifest, but perhaps only by what the member's defaults and
/// webhooks add. Only the member's API server knows, so a dry run comes first, unless the response
/// to the last write (`last`) already tells, or the manifest has changed.
std::optional<Step> next_update(Step update, const Work& work, const Object& live,
                                const std::optional<WriteResult>& last) {
  const Object desired = update.write.body;
  if (last && !last->result) {
    update.write.server_dry_run = last->step.write.server_dry_run;
    return update;
  }
  if (last && *last->result) {
    const kubeio::Write& sent = last->step.write;
    const bool was_dry_run =
        sent.server_dry_run && has_same_content(sent.body.json(), desired.json());
    if ((was_dry_run || !sent.server_dry_run) &&
        has_same_content((*last->result)->json(), live.json())) {
      return std::nullopt;
    }
    if (was_dry_run) {
      return update;
    }
  }
  const std::int64_t applied = applied_generation(work.object);
  const bool has_work_changed = !last && applied != 0 && applied != work.object.meta().generation;
  const bool is_new = has_work_changed || desired.annotation(k_template_generation_annotation) !=
                                              live.annotation(k_template_generation_annotation);
  return is_new && !has_same_content(desired.json(), live.json())
             ? update
             : steps::server_dry_run(std::move(update));
}

/// Whether the response to the last write still shows that an update would not change the object.
bool is_known_to_change_nothing(const Json& desired, const Object& live,
                                const std::optional<WriteResult>& last) {
  return last && last->result && *last->result &&
         has_same_content((*last->result)->json(), live.json()) &&
         (!last->step.write.server_dry_run ||
          has_all_fields_of(last->step.write.body.json(), desired));
}

/// The generations that a write is based on.
struct WriteInput {
  std::string id;      ///< For `Step::input_id`.
  std::string reason;  ///< The same in words, for `Step::reason`.
};

/// Adds the generation of the member's CRD to `input`. The member prunes the fields that its CRD
/// lacks, so the response to an earlier write is valid only for the same CRD.
void add_schema(View& view, Plan& plan, const Endpoint& member, const ResourceType& type,
                WriteInput& input) {
  const auto definition = view.get(member, crd_ref(type), ReadMode::watch);
  if (!definition.is_present()) {
    return;
  }
  const std::string generation = std::to_string(definition->meta().generation);
  const Time served = view.since("CRD generation " + generation) + k_schema_lag;
  const bool may_be_new = view.now() < served;
  input.id += fmt::format("/{}/{}", generation, may_be_new);
  input.reason += ", under CRD generation " + generation;
  if (may_be_new) {
    input.reason += ", which may be new";
    plan.requeue_by(served);
  }
}

/// Updates the member object to `desired`, or creates it from the manifest if `desired` is not set.
/// The response to the last write counts only if that write had the same `input`.
ApplyResult write_for(View& view, const Endpoint& member, const Work& work, const Object& manifest,
                      const MemberObject& found, std::optional<Json> desired,
                      const WriteInput& input) {
  auto last = view.last_write_result(member, found.ref);
  if (last && last->step.input_id != input.id) {
    last.reset();
  }
  const bool was_rejected = last && !last->result;
  if (desired) {
    if (is_known_to_change_nothing(*desired, *found.live, last)) {
      return {.is_applied = true};
    }
    const auto whole = with_admitted_fields(view, member, found.ref, *found.live, *desired);
    if (whole.is_unknown()) {
      return {.plan = Plan::awaiting(whole.unknown()),
              .problem = whole.is_pending() && was_rejected ? last->result.error().cause : ""};
    }
    desired = *whole;
  }
  const ResourceType& type = found.ref.type;
  auto step = desired
                  ? next_update(steps::update(member, type, *found.live, *desired, input.reason),
                                work, *found.live, last)
                  : steps::create(member, type, manifest.json(), input.reason);
  if (!step) {
    return {.is_applied = true};
  }
  step->input_id = input.id;
  ApplyResult apply_result = plan_with_backoff(view, work, *step, found.live);
  if (was_rejected) {
    apply_result.is_applied = false;
    apply_result.problem = last->result.error().cause;
  }
  return apply_result;
}

ApplyResult write(View& view, const Endpoint& member, const Work& work, const Object& manifest,
                  const MemberObject& found, std::optional<Json> desired) {
  const std::int64_t generation = work.object.meta().generation;
  WriteInput input{std::to_string(generation),
                   fmt::format("applying Work {} (generation {})", work.object.name(), generation)};
  Plan later;
  if (desired && !is_built_in_group(found.ref.type.group()) &&
      !has_all_fields_of(found.live->json(), *desired)) {
    add_schema(view, later, member, found.ref.type, input);
  }
  ApplyResult apply_result =
      write_for(view, member, work, manifest, found, std::move(desired), input);
  apply_result.plan.merge(std::move(later));
  return apply_result;
}

/// Whether the Work's status says that its current generation has been applied.
bool is_applied_as_it_is(const Work& work) {
  return is_condition_true(work.object, k_applied_condition) &&
         applied_generation(work.object) == work.object.meta().generation;
}

ApplyResult update(View& view, const Endpoint& member, const Work& work, const Object& manifest,
                   const Interpreter& interpreter, const MemberObject& found, bool is_ours) {
  const Object& live = *found.live;
  if (live.is_terminating()) {
    return {.problem = "it is being deleted on the member, and will be recreated once it is gone"};
  }
  // While the kind's `Retain` script is removed, a differing field may be one that the script would
  // have retained, so the difference is not reverted.
  const bool is_retention_lost = interpreter.has_removed_script(scripts::k_retain);
  const bool retains_nothing = !interpreter.retain || is_retention_lost;
  if ((retains_nothing && has_same_content(manifest.json(), live.json())) ||
      (is_retention_lost && is_ours && is_applied_as_it_is(work))) {
    return {.is_applied = true};
  }
  const auto desired = merge_with_live(manifest, live, interpreter);
  if (!desired) {
    return {.problem = desired.error().cause};
  }
  if (has_same_content(*desired, live.json())) {
    return {.is_applied = true};
  }
  if (!is_ours && manifest.annotation(k_conflict_annotation) != "overwrite") {
    return {.problem = k_conflict_message};
  }
  return work.suspended ? ApplyResult() : write(view, member, work, manifest, found, *desired);
}

}  // namespace

ApplyResult apply_manifest(View& view, const Endpoint& member, const Work& work,
                           const Object& manifest, const Interpreter& interpreter,
                           const Guards& guards) {
  const auto found = find_on_member(view, member, manifest, ReadMode::watch_all);
  if (found.is_unknown()) {
    const Error& error = found.unknown().error;
    return {.plan = Plan::awaiting(found.unknown()),
            .problem = error.status == 403 ? error.cause : ""};
  }
  if (found.is_absent()) {
    return {.problem = fmt::format("the member does not serve {} in {}", manifest.text("kind"),
                                   manifest.text("apiVersion"))};
  }
  if ((!found->live || found->live->is_terminating()) && removal::has_finished_job(work.object)) {
    return {.is_applied = true};
  }
  if (!found->live) {
    return work.suspended ? ApplyResult() : write(view, member, work, manifest, *found, {});
  }
  if (auto step = record_unlabelled(view, member, work, found->ref, *found->live)) {
    return {.plan = Plan::of(std::move(*step))};
  }
  const bool is_ours = is_managed_by(*found->live, work) || !guards.changes_only_managed_objects;
  ApplyResult apply_result = update(view, member, work, manifest, interpreter, *found, is_ours);
  if (is_ours || apply_result.is_applied) {
    apply_result.live = found->live;
  }
  return apply_result;
}

}  // namespace core
