#include "core/operations/detach/preview.hpp"

#include <algorithm>
#include <map>

#include "core/api/binding.hpp"
#include "core/operations/detach/verdicts.hpp"
#include "kubeio/base/text.hpp"

namespace core {
namespace {

/// What is lost when a member object is deleted, from the worst loss to the least.
enum class Loss { only_running_copy, only_copy, copy };

Loss loss_of(View& view, Plan& plan, const Departure& departure, const Work& work) {
  const auto binding = binding_of_work(view, work.object, departure.keep_copies());
  if (binding.is_absent() || (binding.is_present() && binding->is_terminating())) {
    return Loss::copy;
  }
  const auto is_only = binding.is_present() ? removal::is_only_copy(view, *binding, departure.name,
                                                                    *departure.companions)
                                            : binding.unknown();
  if (is_only.has_failed()) {
    plan.notes.push_back({Note::Kind::warning, departure.name, "",
                          "some workloads may run on no other cluster: that cannot be checked, "
                          "since their bindings or other Works cannot be read"});
  }
  if (!is_only.is_present() || !*is_only) {
    return Loss::copy;
  }
  return read_binding(*binding).replicas > 0 ? Loss::only_running_copy : Loss::only_copy;
}

/// The claims, and the StatefulSets with claim templates, that `--keep-workloads` leaves.
std::vector<std::string> kept_stateful(const Departure& departure) {
  std::vector<std::string> names;
  for (const auto& [name, judged] : departure.judged) {
    for (const Object& copy : departure.keeps_workloads ? judged.copies : Objects()) {
      if (copy.text("kind") == "PersistentVolumeClaim" ||
          !kubeio::items_at(copy.json(), "spec.volumeClaimTemplates").empty()) {
        names.push_back(describe_manifest(copy));
      }
    }
  }
  return names;
}

}  // namespace

void preview_workloads(View& view, Plan& plan, Departure& departure) {
  if (departure.is_lost) {
    return;
  }
  for (const VolumeLoss& loss : volume_losses(view, departure)) {
    departure.doomed_volumes.push_back(loss.object);
    plan.notes.push_back({.kind = Note::Kind::deleting,
                          .cluster = departure.name,
                          .object = loss.object,
                          .reason = "its data will be lost: " + loss.reason,
                          .is_data_loss = true});
  }
  const std::set<std::string> volumes(departure.doomed_volumes.begin(),
                                      departure.doomed_volumes.end());
  std::multimap<Loss, std::string> losses;
  for (const auto& [name, judged] : departure.judged) {
    const bool is_deleted = judged.verdict.allows() && !is_impersonators(judged.work);
    for (const Object& copy : is_deleted ? judged.copies : Objects()) {
      ++departure.doomed;
      if (!volumes.contains(describe_manifest(copy))) {
        losses.emplace(loss_of(view, plan, departure, judged.work), describe_manifest(copy));
      }
    }
  }
  for (const auto& [loss, object] : losses) {
    if (loss != Loss::copy) {
      departure.only_copies.push_back(object);
    }
    plan.notes.push_back({Note::Kind::deleting, departure.name, object,
                          loss == Loss::copy ? "it was propagated"
                                             : "it was propagated, and this is its only copy"});
  }
  if (const auto stateful = kept_stateful(departure); !stateful.empty()) {
    plan.notes.push_back({Note::Kind::warning, departure.name, "",
                          "the data of " + kubeio::first_few(stateful) +
                              " stays on the member. If their policies allow another cluster, "
                              "Karmada starts them there with empty volumes"});
  }
  if (!departure.only_copies.empty()) {
    plan.notes.push_back(
        {Note::Kind::warning, departure.name, "",
         "no other cluster that is Ready runs " + kubeio::first_few(departure.only_copies)});
  }
}

Observed<Object> binding_of_work(View& view, const Object& work, Keep keep) {
  const auto ref = binding_named_by(work);
  return ref ? view.get(k_hub, *ref, keep) : Absent();
}

std::vector<std::string> doomed_namespaces(const Departure& departure) {
  std::vector<std::string> names;
  for (const auto& [name, judged] : departure.judged) {
    for (const Object& manifest : judged.work.manifests) {
      if (judged.verdict.allows() && manifest.text("kind") == kinds::k_namespace.kind) {
        names.push_back(manifest.name());
      }
    }
  }
  return names;
}

}  // namespace core
