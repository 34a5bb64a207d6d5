#include "core/removal/requested.hpp"

#include "core/api/names.hpp"
#include "core/removal/allowed.hpp"
#include "kubeio/base/text.hpp"

namespace core::removal {

Verdict judge_bound_work(const Binding& binding, const std::string& cluster) {
  if (binding.object.is_terminating()) {
    return Allowed::because("its binding is deleted");
  }
  if (binding.wants_work_in(cluster)) {
    return Verdict::stay(Reason::placed, "its binding names " + cluster);
  }
  if (binding.is_dispatch_suspended(cluster)) {
    return Verdict::stay(Reason::suspended, "dispatching to " + cluster + " is suspended");
  }
  if (kubeio::contains(kubeio::split(binding.object.annotation(k_finishing_parts_annotation), ','),
                       cluster)) {
    return Verdict::stay(
        Reason::no_replacement,
        "no other cluster takes over the completions that its Job has on " + cluster);
  }
  return Allowed::because("its binding no longer names the cluster");
}

Verdict judge_unbound_work(const Observed<Object>& claimant) {
  if (claimant.is_unknown()) {
    return Verdict::stay(Reason::unchecked, claimant.unknown().error.cause);
  }
  return claimant.is_absent() ? Allowed::because("its binding no longer exists")
                              : Verdict::stay(Reason::placed, "its template exists");
}

Verdict judge_objects_of(const Object& work) {
  return work.is_terminating() ? Allowed::because("its Work is being deleted")
                               : Verdict::stay(Reason::placed, "its Work is not deleted");
}

Verdict judge_work_without_finalizer(const Object& work) {
  return work.has_finalizer(k_work_finalizer)
             ? Verdict::stay(Reason::placed, "its Work still has the execution finalizer")
             : Allowed::because("the Work no longer controls any object");
}

Verdict judge_works_of(const Cluster& cluster) {
  return cluster.object.is_terminating()
             ? Allowed::because("its cluster is leaving")
             : Verdict::stay(Reason::placed, cluster.name + " is not being deleted");
}

Verdict judge_confirmed_eviction(const EvictionTask& task) {
  return task.suppress_deletion == false
             ? Allowed::because("its eviction task has suppressDeletion: false")
             : Verdict::stay(Reason::placed, "its eviction task keeps the copy");
}

}  // namespace core::removal
