#include "core/operations/detach/order.hpp"

#include "core/helper/member_object.hpp"
#include "core/removal/data.hpp"
#include "kubeio/base/text.hpp"

namespace core {
namespace {

bool has_custom_resource(const Work& work) {
  return !removal::is_built_in(work.manifests.front().text("apiVersion"));
}

}  // namespace

DeletionOrder::DeletionOrder(View& view, const Departure& departure, const Objects& works,
                             Time overdue)
    : m_view(view), m_departure(departure), m_overdue(overdue) {
  if (!departure.reach || !departure.cluster || view.now() >= overdue) {
    return;
  }
  for (const Object& object : works) {
    const Work work = read_work(object);
    if (work.manifests.empty() || departure.spares(work)) {
      continue;
    }
    if (has_custom_resource(work)) {
      await_finalizers(work);
    }
    m_matters = m_matters || !m_finalizing.is_settled() ||
                (work.manifests.front().text("kind") == kinds::k_crd.kind &&
                 !departure.doomed_volumes.empty());
  }
}

void DeletionOrder::await_finalizers(const Work& work) {
  const auto found =
      find_in_any_version(m_view, *m_departure.reach, work.manifests.front(), Keep::kind);
  if (found.is_pending()) {
    m_finalizing.await(found.unknown());
  } else if (found.is_present() && found->live && is_managed_by(*found->live, work) &&
             !found->live->meta().finalizers.empty()) {
    m_finalizing.waits.push_back(
        {.cluster = m_departure.name,
         .object = describe(found->ref),
         .cause = "the other workloads are not deleted until this object's operator has removed "
                  "the finalizer " +
                  kubeio::join(found->live->meta().finalizers, ", "),
         .next = "check that its operator is running, then run the same command again; or add "
                 "--force to go on without waiting for the operator"});
  }
}

Plan DeletionOrder::waits() const {
  Plan plan = m_finalizing;
  return m_departure.force && !plan.is_settled() ? plan.revisit_at(m_overdue) : plan;
}

bool DeletionOrder::holds_back(const Work& work, Plan& plan) const {
  if (!m_matters || work.manifests.empty() || m_departure.spares(work) ||
      work.object.is_terminating() || has_custom_resource(work)) {
    return false;
  }
  if (!m_finalizing.is_settled()) {
    return true;
  }
  const Object& manifest = work.manifests.front();
  const auto verdict = removal::judge_collected(m_view, *m_departure.reach, manifest);
  if (verdict.is_present() && verdict->allows()) {
    return false;
  }
  plan.await(verdict.is_unknown()
                 ? verdict.unknown()
                 : Unknown{{.cluster = m_departure.name,
                            .object = describe_manifest(manifest),
                            .cause = verdict->why(),
                            .next = "run the same command again to go on waiting"}});
  if (m_departure.force) {
    plan.revisit_at(m_overdue);
  }
  return true;
}

}  // namespace core
