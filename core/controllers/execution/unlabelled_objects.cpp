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

/// Whether the write sent the label for `live`, and the response lacks it.
bool has_lost_label(const WriteResult& last, const Object& live) {
  if (!last.result || !*last.result) {
    return false;
  }
  const kubeio::Write& sent = last.step.write;
  const Object& response = **last.result;
  return response.uid() == live.uid() && sent.body.label(k_managed_label) == "true" &&
         response.label(k_managed_label).empty() &&
         (!sent.server_dry_run || !live.annotation(k_work_name_annotation).empty());
}

}  // namespace

std::optional<Step> record_unlabelled(View& view, const Endpoint& member, const Work& work,
                                      const ObjectRef& ref, const Object& live) {
  const bool is_recorded = is_recorded_as_unlabelled(live, work);
  if (!live.label(k_managed_label).empty()) {
    return is_recorded ? std::optional(set_recorded(work, live, false)) : std::nullopt;
  }
  if (is_recorded) {
    return std::nullopt;
  }
  const auto last = view.last_write_result(member, ref);
  if (last && has_lost_label(*last, live)) {
    return set_recorded(work, live, true);
  }
  // The response to the creation may have been lost. A server-side dry run that adds the label
  // shows whether admission removes it.
  const bool names_work = live.annotation(k_work_name_annotation) == work.object.name() &&
                          live.annotation(k_work_namespace_annotation) == work.object.ns();
  if (!last && names_work && !work.suspended && !live.is_terminating()) {
    Json labelled = live.json();
    set_label(labelled, k_managed_label, "true");
    return steps::server_dry_run(
        steps::update(member, ref.type, live, labelled,
                      "checking whether the member removes the label karmada.io/managed"));
  }
  return std::nullopt;
}

}  // namespace core
