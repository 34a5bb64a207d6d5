#include "core/controllers/binding/recreate_work.hpp"

#include "core/api/kinds.hpp"
#include "core/api/names.hpp"
#include "core/api/work.hpp"
#include "core/engine/plan/steps.hpp"
#include "core/helper/json_edit.hpp"
#include "core/removal/requested.hpp"

namespace core {
namespace {

/// On a temporary Work, which is always suspended: whether the original Work was suspended.
constexpr const char* k_was_suspended_annotation = "musterctl.karmada.io/was-suspended";

Json clone_work(const Object& work, const std::string& name) {
  Json cloned = pick(work.json(), {"spec"});
  cloned["metadata"] =
      pick(at(work.json(), "metadata"), {"namespace", "labels", "annotations", "ownerReferences"});
  cloned["metadata"]["name"] = name;
  cloned["metadata"]["finalizers"].push_back(k_work_finalizer);
  return cloned;
}

Step create_temporary_work(const Object& work) {
  Json cloned = clone_work(work, "rescue-" + work.uid());
  Json& annotations = object_at(cloned, "metadata.annotations");
  annotations[k_temporary_work_annotation] = work.name();
  annotations[k_was_suspended_annotation] = read_work(work).suspended ? "true" : "false";
  object_at(cloned, "spec")["suspendDispatching"] = true;
  return steps::create(k_control_plane, kinds::k_work, cloned,
                       "a temporary Work tracks the member object while its Work is recreated");
}

Step recreate_from_temporary_work(const Object& temporary_work) {
  Json work = clone_work(temporary_work, temporary_work.annotation(k_temporary_work_annotation));
  erase_at(work, "metadata.annotations", {k_temporary_work_annotation, k_was_suspended_annotation});
  object_at(work, "spec")["suspendDispatching"] =
      temporary_work.annotation(k_was_suspended_annotation) == "true";
  return steps::create(k_control_plane, kinds::k_work, work,
                       "its binding wants the deleted Work again");
}

Step remove_work_finalizer(const Object& work, const char* reason) {
  return steps::remove_finalizers(k_control_plane, kinds::k_work, work, {k_work_finalizer}, reason);
}

}  // namespace

std::optional<Step> next_recreation_step(const WorkPair& work_pair) {
  const auto& [work, temporary_work] = work_pair;
  const char* no_longer_needed =
      "the Work has been recreated, so the temporary Work is no longer needed";
  if (temporary_work && !temporary_work->has_finalizer(k_work_finalizer)) {
    return temporary_work->is_terminating()
               ? std::nullopt
               : std::optional(removal::delete_work(
                     removal::judge_work_without_finalizer(*temporary_work), *temporary_work));
  }
  if (work && work->is_terminating()) {
    if (!work->has_finalizer(k_work_finalizer)) {
      return std::nullopt;
    }
    return temporary_work
               ? remove_work_finalizer(
                     *work, "the Work is about to be recreated, so its member object stays")
               : create_temporary_work(*work);
  }
  if (!temporary_work) {
    return std::nullopt;
  }
  return work ? remove_work_finalizer(*temporary_work, no_longer_needed)
              : recreate_from_temporary_work(*temporary_work);
}

}  // namespace core
