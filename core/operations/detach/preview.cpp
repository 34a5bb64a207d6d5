#include "core/operations/detach/preview.hpp"

#include <map>
#include <set>

#include "core/api/binding.hpp"
#include "core/helper/find_binding.hpp"
#include "core/operations/detach/verdicts.hpp"
#include "kubeio/base/text.hpp"

namespace core {
namespace {

/// What is lost when a member object is deleted, from the worst loss to the least.
enum class Loss { only_running_copy, only_copy, copy };

Loss loss_of(View& view, Plan& plan, const DetachState& state, const Work& work) {
  const auto binding = binding_of_work(view, work.object, state.member_read_mode());
  if (binding.is_absent() || (binding.is_present() && binding->is_terminating())) {
    return Loss::copy;
  }
  const auto is_only = binding.is_present()
                           ? removal::is_only_copy(view, *binding, state.name, *state.all_detaching)
                           : binding.unknown();
  if (is_only.has_failed()) {
    plan.notes.push_back({Note::Kind::warning, state.name, "",
                          "some workloads may run on no other cluster: that cannot be checked, "
                          "since their bindings or other Works cannot be read"});
  }
  if (!is_only.is_present() || !*is_only) {
    return Loss::copy;
  }
  return read_binding(*binding).replicas > 0 ? Loss::only_running_copy : Loss::only_copy;
}

/// The claims, and the StatefulSets with claim templates, that `--keep-workloads` leaves.
std::vector<std::string> kept_stateful(const DetachState& state) {
  std::vector<std::string> names;
  for (const auto& [name, judged] : state.judged) {
    for (const Object& copy : state.keeps_workloads ? judged.copies : Objects()) {
      if (copy.text("kind") == "PersistentVolumeClaim" ||
          !items_at(copy.json(), "spec.volumeClaimTemplates").empty()) {
        names.push_back(describe_manifest(copy));
      }
    }
  }
  return names;
}

}  // namespace

void preview_workloads(View& view, Plan& plan, DetachState& state) {
  if (state.is_lost) {
    return;
  }
  for (const VolumeLoss& loss : volume_losses(view, state)) {
    state.volumes_to_delete.push_back(loss.object);
    plan.notes.push_back({.kind = Note::Kind::deleting,
                          .cluster = state.name,
                          .object = loss.object,
                          .reason = "its data will be lost: " + loss.reason,
                          .is_data_loss = true});
  }
  const std::set<std::string> volumes(state.volumes_to_delete.begin(),
                                      state.volumes_to_delete.end());
  std::multimap<Loss, std::string> losses;
  for (const auto& [name, judged] : state.judged) {
    const bool is_deleted = judged.verdict.allows() && !is_impersonator_work(judged.work);
    for (const Object& copy : is_deleted ? judged.copies : Objects()) {
      ++state.deletion_count;
      if (!volumes.contains(describe_manifest(copy))) {
        losses.emplace(loss_of(view, plan, state, judged.work), describe_manifest(copy));
      }
    }
  }
  const bool is_one_of_several = state.all_detaching->size() > 1;
  const char* last_copy = is_one_of_several ? "it was propagated, and this is its only copy apart "
                                              "from any on the other detached members"
                                            : "it was propagated, and this is its only copy";
  for (const auto& [loss, object] : losses) {
    if (loss != Loss::copy) {
      state.only_copies.push_back(object);
    }
    plan.notes.push_back({Note::Kind::deleting, state.name, object,
                          loss == Loss::copy ? "it was propagated" : last_copy});
  }
  if (const auto stateful = kept_stateful(state); !stateful.empty()) {
    plan.notes.push_back({Note::Kind::warning, state.name, "",
                          "the data of " + kubeio::first_few(stateful) +
                              " stays on the member. If their policies allow another cluster, "
                              "Karmada starts them there with empty volumes"});
  }
  if (!state.only_copies.empty()) {
    plan.notes.push_back({Note::Kind::warning, state.name, "",
                          (is_one_of_several ? "no Ready cluster that stays attached runs "
                                             : "no other cluster that is Ready runs ") +
                              kubeio::first_few(state.only_copies)});
  }
}

}  // namespace core
