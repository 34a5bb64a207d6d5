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

Json copy_of(const Object& work, const std::string& name) {
  Json copy = pick(work.json(), {"spec"});
  copy["metadata"] = pick(kubeio::at(work.json(), "metadata"),
                          {"namespace", "labels", "annotations", "ownerReferences"});
  copy["metadata"]["name"] = name;
  copy["metadata"]["finalizers"].push_back(k_work_finalizer);
  return copy;
}

Step create_stand_in(const Object& work) {
  Json copy = copy_of(work, "rescue-" + work.uid());
  Json& annotations = object_at(copy, "metadata.annotations");
  annotations[k_stand_in_annotation] = work.name();
  annotations[k_was_suspended_annotation] = read_work(work).suspended ? "true" : "false";
  object_at(copy, "spec")["suspendDispatching"] = true;
  return steps::create(k_hub, kinds::k_work, copy,
                       "a temporary Work tracks the member object while its Work is recreated");
}

Step restore(const Object& stand_in) {
  Json work = copy_of(stand_in, stand_in.annotation(k_stand_in_annotation));
  erase_at(work, "metadata.annotations", {k_stand_in_annotation, k_was_suspended_annotation});
  object_at(work, "spec")["suspendDispatching"] =
      stand_in.annotation(k_was_suspended_annotation) == "true";
  return steps::create(k_hub, kinds::k_work, work, "its binding wants the deleted Work again");
}

Step release(const Object& work, const char* reason) {
  return steps::remove_finalizers(k_hub, kinds::k_work, work, {k_work_finalizer}, reason);
}

}  // namespace

std::optional<Step> next_rescue_step(const Copies& copies) {
  const auto& [work, stand_in] = copies;
  const char* spent = "the Work has been recreated, so the temporary Work is no longer needed";
  if (stand_in && !stand_in->has_finalizer(k_work_finalizer)) {
    return stand_in->is_terminating() ? std::nullopt
                                      : std::optional(removal::delete_work(
                                            removal::judge_released_work(*stand_in), *stand_in));
  }
  if (work && work->is_terminating()) {
    if (!work->has_finalizer(k_work_finalizer)) {
      return std::nullopt;
    }
    return stand_in
               ? release(*work, "the Work is about to be recreated, so its member object stays")
               : create_stand_in(*work);
  }
  if (!stand_in) {
    return std::nullopt;
  }
  return work ? release(*stand_in, spent) : restore(*stand_in);
}

}  // namespace core
