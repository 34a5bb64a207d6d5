#include "core/election/leader_election.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "core/api/binding.hpp"
#include "core/api/kinds.hpp"
#include "core/election/leaseless_manager.hpp"
#include "core/election/leases.hpp"
#include "core/engine/plan/steps.hpp"

namespace core {
namespace {

constexpr Duration k_release_limit = 3s;

Time renewal_of(const Object& lease) {
  return kubeio::parse_time(lease.text("spec.renewTime")).value_or(Time());
}

}  // namespace

LeaderElector::LeaderElector(std::vector<std::string> leases, ElectionOptions options)
    : m_leases(std::move(leases)), m_options(std::move(options)) {
  if (m_options.identity.empty()) {
    m_leases.clear();
    m_leads_until = Time::max();
  }
}

Plan LeaderElector::reconcile(View& view) {
  if (m_has_stepped_down || m_leases.empty()) {
    return {};
  }
  const auto locks = read(view);
  if (Plan others = await_others(view, locks); !others.is_settled()) {
    m_leads_until = Time();
    return others.merge(release(locks, "another process holds one of the other required Leases"));
  }
  for (const LeaseLock& lock : locks) {
    if (lock.lease.is_unknown()) {
      return Plan::awaiting(lock.lease.unknown());
    }
  }
  if (Plan others = await_leaseless_manager(view, locks); !others.is_settled()) {
    m_leads_until = Time();
    return others.merge(release(locks, "a controller-manager may be running without a Lease"));
  }

  const Time now = view.server_time(k_control_plane);
  Time oldest = now;
  for (const LeaseLock& lock : locks) {
    if (!is_ours(lock.lease)) {
      m_leads_until = Time();
      return Plan::of(acquire_or_renew(lock, now));
    }
    oldest = std::min(oldest, renewal_of(*lock.lease));
  }
  // The estimate of the API server's clock can jump back. That must not extend the leadership.
  const Time seen = view.since("renewed at " + locks.front().lease->text("spec.renewTime"));
  const Time renewed = std::min(seen, view.now() - (now - oldest));
  m_leads_until = renewed + m_options.renew_deadline;
  if (view.now() < renewed + m_options.retry_period) {
    return {.requeue_at = renewed + m_options.retry_period};
  }
  Plan plan;
  for (const LeaseLock& lock : locks) {
    plan.steps.push_back(acquire_or_renew(lock, now));
  }
  return plan;
}

Phase LeaderElector::step_down() {
  m_has_stepped_down = true;
  m_leads_until = Time();
  return {
      .title = "Releasing the Leases",
      .reconcile = [this](View& view) { return release(read(view), "this process is stopping"); },
      .limit = k_release_limit,
      .best_effort = true};
}

std::vector<LeaderElector::LeaseLock> LeaderElector::read(View& view) const {
  std::vector<LeaseLock> locks;
  for (const std::string& name : m_leases) {
    const ObjectRef own{kinds::k_lease, m_options.ns, name};
    if (!m_options.detects_karmada) {
      locks.push_back({own, view.get(k_control_plane, own, ReadMode::watch)});
      continue;
    }
    const auto found = find_leases(view, name, m_options.ns, ReadMode::watch);
    if (found.is_unknown()) {
      locks.push_back({own, found.unknown()});
      continue;
    }
    bool lacks_own = found->empty() || m_options.ns != k_system_namespace;
    for (const Object& lease : *found) {
      locks.push_back({lease.ref(kinds::k_lease), lease});
      lacks_own = lacks_own && lease.ns() != m_options.ns;
    }
    if (lacks_own) {
      locks.push_back({own, Absent()});
    }
  }
  return locks;
}

Plan LeaderElector::await_leaseless_manager(View& view, const std::vector<LeaseLock>& locks) {
  if (!m_options.detects_karmada) {
    return {};
  }
  const auto write = last_write_to_clusters(view);
  if (write.is_pending() && !is_leader_at(view.now())) {
    return Plan::awaiting(write.unknown());
  }
  if (write.is_unknown() || *write <= m_explained_write) {
    return {};
  }
  Objects leases;
  for (const LeaseLock& lock : locks) {
    if (lock.lease.is_present()) {
      leases.push_back(*lock.lease);
    }
  }
  if (!is_write_explained(**write, leases)) {
    ManagerCheck check = check_for_manager(view);
    m_other_leader = check.other_leader;
    if (!check.has_timed_out) {
      return std::move(check.plan);
    }
  }
  m_explained_write = *write;
  return {};
}

bool LeaderElector::is_ours(const Observed<Object>& lease) const {
  return lease.is_present() && lease->text("spec.holderIdentity") == m_options.identity;
}

Plan LeaderElector::await_others(View& view, const std::vector<LeaseLock>& locks) {
  Plan plan;
  m_other_leader.reset();
  for (const auto& [ref, lease] : locks) {
    const std::string holder = lease.is_present() ? lease->text("spec.holderIdentity") : "";
    if (holder.empty() || is_ours(lease)) {
      continue;
    }
    const Time unchanged =
        view.since(fmt::format("{} {} {}", describe(ref), holder, lease->text("spec.renewTime")));
    const Duration left = lease_expiry(*lease).value_or(Time()) - view.server_time(k_control_plane);
    const Time abandoned = unchanged + seconds_at(lease->json(), "spec.leaseDurationSeconds");
    const Time expired = std::max(view.now() + left, unchanged + 2 * m_options.retry_period);
    const Time free = std::min(abandoned, expired);
    if (view.now() >= free) {
      continue;
    }
    const Error held{.cluster = k_control_plane.cluster,
                     .object = describe(ref),
                     .cause = "it is held by " + holder};
    plan.await({held}).requeue_by(free);
    if (left > 0s && !m_other_leader) {
      m_other_leader = held;
    }
  }
  return plan;
}

Plan LeaderElector::release(const std::vector<LeaseLock>& locks, const std::string& reason) const {
  Plan plan;
  for (const auto& [ref, lease] : locks) {
    if (is_ours(lease)) {
      Json body = lease->json();
      body["spec"]["holderIdentity"] = "";
      body["spec"]["leaseDurationSeconds"] = 1;
      plan.steps.push_back(steps::update(k_control_plane, kinds::k_lease, *lease, body, reason));
    }
  }
  return plan;
}

Step LeaderElector::acquire_or_renew(const LeaseLock& lock, Time now) const {
  const auto& [ref, lease] = lock;
  Json body = lease.is_present() ? lease->json()
                                 : Json{{"metadata", {{"namespace", ref.ns}, {"name", ref.name}}}};
  if (m_explained_write) {
    body["metadata"]["annotations"][k_last_manager_write_annotation] =
        kubeio::format_time(*m_explained_write);
  }
  Json& spec = body["spec"];
  if (!is_ours(lease)) {
    const auto transitions = integer_at(spec, "leaseTransitions");
    spec["leaseTransitions"] = lease.is_present() ? transitions + 1 : 0;
    spec["holderIdentity"] = m_options.identity;
    spec["acquireTime"] = kubeio::format_micro_time(now);
  }
  spec["renewTime"] = kubeio::format_micro_time(now);
  spec["leaseDurationSeconds"] =
      std::chrono::ceil<std::chrono::seconds>(m_options.lease_duration).count();
  const char* reason = is_ours(lease) ? "this process is still the leader" : "nobody else holds it";
  return lease.is_present() ? steps::update(k_control_plane, kinds::k_lease, *lease, body, reason)
                            : steps::create(k_control_plane, kinds::k_lease, body, reason);
}

}  // namespace core
