#include "core/operations/detach/order.hpp"

#include "core/helper/member_object.hpp"
#include "core/helper/served_type.hpp"
#include "core/removal/data.hpp"
#include "kubeio/base/text.hpp"

namespace core {
namespace {

bool has_custom_resource(const Work& work) {
  return !is_built_in(work.manifests.front().text("apiVersion"));
}

}  // namespace

DeletionOrder::DeletionOrder(View& view, const DetachState& state, const Objects& works)
    : m_view(view), m_state(state) {
  if (!state.reachable_member || !state.cluster || view.now() >= state.force_at) {
    return;
  }
  for (const Object& object : works) {
    const Work work = read_work(object);
    if (work.manifests.empty() || state.keeps_objects(work)) {
      continue;
    }
    if (has_custom_resource(work)) {
      await_finalizers(work);
    }
    const bool may_own_claims = work.manifests.front().text("kind") == kinds::k_crd.kind &&
                                !state.volumes_to_delete.empty();
    m_is_required = m_is_required || !m_finalizing.is_settled() || may_own_claims;
  }
  if (state.force && !m_finalizing.is_settled()) {
    m_finalizing.requeue_by(state.force_at);
  }
}

void DeletionOrder::await_finalizers(const Work& work) {
  const auto found = find_in_any_version(m_view, *m_state.reachable_member, work.manifests.front(),
                                         ReadMode::watch_all);
  if (found.is_pending()) {
    m_finalizing.await(found.unknown());
  } else if (found.is_present() && found->live && is_managed_by(*found->live, work) &&
             !found->live->meta().finalizers.empty()) {
    m_finalizing.waits.push_back(
        {.cluster = m_state.name,
         .object = describe(found->ref),
         .cause = "the other workloads are not deleted until this object's operator has removed "
                  "the finalizer " +
                  kubeio::join(found->live->meta().finalizers, ", "),
         .next = m_state.wait_advice("check that its operator is running",
                                     "go on without waiting for the operator")});
  }
}

bool DeletionOrder::must_wait(const Work& work, Plan& plan) const {
  if (!m_is_required || work.manifests.empty() || m_state.keeps_objects(work) ||
      work.object.is_terminating() || has_custom_resource(work)) {
    return false;
  }
  if (!m_finalizing.is_settled()) {
    return true;
  }
  const Object& manifest = work.manifests.front();
  const auto verdict =
      removal::judge_garbage_collection(m_view, *m_state.reachable_member, manifest);
  if (verdict.is_present() && verdict->allows()) {
    return false;
  }
  plan.await(verdict.is_unknown()
                 ? verdict.unknown()
                 : Unknown{{.cluster = m_state.name,
                            .object = describe_manifest(manifest),
                            .cause = verdict->why(),
                            .next = "run the same command again to go on waiting"}});
  if (m_state.force) {
    plan.requeue_by(m_state.force_at);
  }
  return true;
}

}  // namespace core
