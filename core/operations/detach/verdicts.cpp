#include "core/operations/detach/verdicts.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "core/works/work_report.hpp"

namespace core {
namespace {

bool needs_judging(const DetachState& state, const Work& work) {
  const auto known = state.judged.find(work.object.name());
  if (known == state.judged.end()) {
    return true;
  }
  const removal::JudgedWork& judged = known->second;
  const auto manifests = [](const Work& one) -> const Json& {
    return at(one.object.json(), "spec.workload.manifests");
  };
  return !state.keeps_objects(work) && !work.object.is_terminating() &&
         (manifests(work) != manifests(judged.work) || work.preserve != judged.work.preserve ||
          may_be_applied(work) != may_be_applied(judged.work));
}

}  // namespace

bool judge_works(View& view, Plan& plan, DetachState& state, const std::vector<Work>& works) {
  const auto all = removal::judge_detach(view, works, state.leftovers,
                                         {.member = state.reachable_member,
                                          .read_mode = state.member_read_mode(),
                                          .keeps_workloads = state.keeps_workloads,
                                          .deletes_volumes = state.deletes_volumes,
                                          .shares_member = state.shares_member});
  if (all.is_unknown()) {
    plan.await(all.unknown());
    return false;
  }
  for (const removal::JudgedWork& judged : *all) {
    const auto [entry, is_new] = state.judged.try_emplace(judged.work.object.name(), judged);
    if (!is_new && entry->second.verdict.allows()) {
      entry->second = judged;
    }
  }
  return true;
}

bool judge_late_works(View& view, Plan& plan, DetachState& state, const Objects& works) {
  std::map<std::string, Work> late;
  for (const Object& object : works) {
    if (Work work = read_work(object); needs_judging(state, work)) {
      late.emplace(object.name(), std::move(work));
    }
  }
  if (late.empty()) {
    return true;
  }
  std::vector<Work> together = state.works;
  std::erase_if(together, [&](const Work& work) { return late.contains(work.object.name()); });
  for (const auto& [name, work] : late) {
    together.push_back(work);
  }
  if (!judge_works(view, plan, state, together)) {
    return false;
  }
  state.works = std::move(together);
  return true;
}

std::vector<VolumeLoss> volume_losses(View& view, const DetachState& state) {
  std::vector<VolumeLoss> losses;
  std::set<std::string> named;
  for (const auto& [name, judged] : state.judged) {
    const bool goes_with_opt_in =
        judged.verdict.allows() || judged.verdict.reason() == removal::Reason::volumes;
    if (state.is_lost || judged.copies.empty() || !goes_with_opt_in) {
      continue;
    }
    const std::string owner = describe_manifest(judged.copies.front());
    for (const ObjectRef& volume : judged.volumes) {
      if (!named.insert(describe(volume)).second) {
        continue;
      }
      const auto seen = state.reachable_member
                            ? view.get(*state.reachable_member, volume, state.member_read_mode())
                            : Absent();
      const Object live = seen.is_present() ? *seen : Object();
      const std::string& size =
          live.text(volume.ns.empty() ? "spec.capacity.storage" : "status.capacity.storage");
      const std::string& bound = live.text("spec.volumeName");
      std::string reason = owner == describe(volume) ? "it was propagated" : owner + " owns it";
      if (!size.empty()) {
        reason += "; " + size + (bound.empty() ? "" : " on PersistentVolume " + bound);
      }
      losses.push_back({describe(volume), reason,
                        kubeio::parse_quantity(size).value_or(kubeio::Quantity()),
                        volume.type == kinds::k_namespace || volume.type == kinds::k_crd});
    }
  }
  std::stable_sort(losses.begin(), losses.end(),
                   [](const VolumeLoss& a, const VolumeLoss& b) { return a.size > b.size; });
  return losses;
}

void refuse_volume_losses(View& view, Plan& plan, const DetachState& state) {
  if (state.deletes_volumes) {
    return;
  }
  // If the member stopped answering before its volumes were known, wait for it. Going on would keep
  // the volumes, but might detach a member whose detach should have been refused.
  for (const auto& [name, judged] : state.judged) {
    if (judged.outage && !state.force) {
      plan.await(*judged.outage);
      break;
    }
  }
  const auto losses = volume_losses(view, state);
  for (const VolumeLoss& loss : losses) {
    plan.failures.push_back(
        {.kind = ErrorKind::refused,
         .cluster = state.name,
         .object = loss.object,
         .cause = (loss.is_container ? "the detach would delete this object and everything in it: "
                                     : "the detach would delete this volume: ") +
                  loss.reason,
         .reason = k_destroys_volume});
  }
  if (!losses.empty()) {
    const bool is_too_late = state.is_cluster_terminating();
    plan.failures.back().next =
        is_too_late ? "nothing was changed, but its Cluster is being deleted already; copy the "
                      "data, and add --delete-volumes"
                    : "nothing was changed; add --keep-workloads to leave everything running, or "
                      "copy the data and add --delete-volumes";
  }
}

}  // namespace core
