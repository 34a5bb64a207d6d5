#include "core/controllers/execution/unlabelled_objects.hpp"

#include "core/api/kinds.hpp"
#include "core/api/names.hpp"
#include "core/engine/plan/steps.hpp"
#include "core/helper/object_edit.hpp"
#include "kubeio/base/text.hpp"

namespace core {
namespace {

/// Adds the object's UID to the Work's annotation, or removes the UID if `is_unlabelled` is false.
Step set_recorded(const Work& work, const Object& live, bool is_unlabelled) {
  std::vector<std::string> uids;
  if (work.manifests.size() > 1) {
    uids = kubeio::split(work.object.annotation(k_unlabelled_annotation), ',');
  }
  std::erase_if(uids, [&](const std::string& uid) { return uid.empty() || uid == live.uid(); });
  if (is_unlabelled) {
    uids.push_back(live.uid());
  }
  Json body = work.object.json();
  set_annotation(body, k_unlabelled_annotation, kubeio::join(uids, ","));
  return steps::update(
      k_control_plane, kinds::k_work, work.object, body,
      is_unlabelled ? "the member removes the label karmada.io/managed from the Work's object"
                    : "its member object has the label karmada.io/managed again");
}

}  // namespace

std::optional<Step> record_unlabelled(View& view, const Endpoint& member, const Work& work,
                                      const MemberObject& found) {
  const Object& live = *found.live;
  const bool is_recorded = is_recorded_as_unlabelled(live, work);
  if (!live.label(k_managed_label).empty()) {
    return is_recorded ? std::optional(set_recorded(work, live, false)) : std::nullopt;
  }
  if (is_recorded) {
    return std::nullopt;
  }
  const auto last = view.last_write_result(member, found.ref);
  if (last && last->result && *last->result && (*last->result)->uid() == live.uid() &&
      last->step.write.body.label(k_managed_label) == "true" &&
      (*last->result)->label(k_managed_label).empty() &&
      (!last->step.write.server_dry_run || !live.annotation(k_work_name_annotation).empty())) {
    return set_recorded(work, live, true);
  }
  // The response to the creation may have been lost. A server-side dry run that adds the label
  // shows whether admission removes it.
  if (!last && !work.suspended && !live.is_terminating() &&
      live.annotation(k_work_name_annotation) == work.object.name() &&
      live.annotation(k_work_namespace_annotation) == work.object.ns()) {
    Json labelled = live.json();
    set_label(labelled, k_managed_label, "true");
    return steps::server_dry_run(
        steps::update(member, found.ref.type, live, labelled,
                      "checking whether the member removes the label karmada.io/managed"));
  }
  return std::nullopt;
}

}  // namespace core
