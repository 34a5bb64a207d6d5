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

Election::Election(std::vector<std::string> leases, ElectionOptions options)
    : m_leases(std::move(leases)), m_options(std::move(options)) {
  if (m_options.identity.empty()) {
    m_leases.clear();
    m_leads_until = Time::max();
  }
}

Plan Election::decide(View& view) {
  if (m_resigned || m_leases.empty()) {
    return {};
  }
  const auto seats = read(view);
  if (Plan others = await_others(view, seats); !others.is_settled()) {
    m_leads_until = Time();
    return others.merge(release(seats, "another process holds one of the other required Leases"));
  }
  for (const Seat& seat : seats) {
    if (seat.lease.is_unknown()) {
      return Plan::awaiting(seat.lease.unknown());
    }
  }
  if (Plan others = await_leaseless_manager(view, seats); !others.is_settled()) {
    m_leads_until = Time();
    return others.merge(release(seats, "a controller-manager may be running without a Lease"));
  }

  const Time now = view.server_time(k_hub);
  Time oldest = now;
  for (const Seat& seat : seats) {
    if (!is_ours(seat.lease)) {
      m_leads_until = Time();
      return Plan::of(claim(seat, now));
    }
    oldest = std::min(oldest, renewal_of(*seat.lease));
  }
  // The estimate of the API server's clock can jump back. That must not extend the leadership.
  const Time seen = view.since("renewed at " + seats.front().lease->text("spec.renewTime"));
  const Time renewed = std::min(seen, view.now() - (now - oldest));
  m_leads_until = renewed + m_options.renew_deadline;
  if (view.now() < renewed + m_options.retry_period) {
    return {.revisit = renewed + m_options.retry_period};
  }
  Plan plan;
  for (const Seat& seat : seats) {
    plan.steps.push_back(claim(seat, now));
  }
  return plan;
}

Stage Election::resign() {
  m_resigned = true;
  m_leads_until = Time();
  return {.title = "Releasing the Leases",
          .decide = [this](View& view) { return release(read(view), "this process is stopping"); },
          .limit = k_release_limit,
          .lenient = true};
}

std::vector<Election::Seat> Election::read(View& view) const {
  std::vector<Seat> seats;
  for (const std::string& name : m_leases) {
    const ObjectRef own{kinds::k_lease, m_options.ns, name};
    if (!m_options.looks_for_karmada) {
      seats.push_back({own, view.get(k_hub, own, Keep::current)});
      continue;
    }
    const auto found = find_leases(view, name, m_options.ns, Keep::current);
    if (found.is_unknown()) {
      seats.push_back({own, found.unknown()});
      continue;
    }
    bool lacks_own = found->empty() || m_options.ns != k_system_namespace;
    for (const Object& lease : *found) {
      seats.push_back({lease.ref(kinds::k_lease), lease});
      lacks_own = lacks_own && lease.ns() != m_options.ns;
    }
    if (lacks_own) {
      seats.push_back({own, Absent()});
    }
  }
  return seats;
}

Plan Election::await_leaseless_manager(View& view, const std::vector<Seat>& seats) {
  if (!m_options.looks_for_karmada) {
    return {};
  }
  const auto write = last_write_to_clusters(view);
  if (write.is_pending() && !leads_at(view.now())) {
    return Plan::awaiting(write.unknown());
  }
  if (write.is_unknown() || *write <= m_accounted) {
    return {};
  }
  Objects leases;
  for (const Seat& seat : seats) {
    if (seat.lease.is_present()) {
      leases.push_back(*seat.lease);
    }
  }
  if (!is_accounted_for(**write, leases)) {
    ManagerCheck check = check_for_manager(view);
    m_rival = check.rival;
    if (!check.is_unanswered) {
      return std::move(check.plan);
    }
  }
  m_accounted = *write;
  return {};
}

bool Election::is_ours(const Observed<Object>& lease) const {
  return lease.is_present() && lease->text("spec.holderIdentity") == m_options.identity;
}

Plan Election::await_others(View& view, const std::vector<Seat>& seats) {
  Plan plan;
  m_rival.reset();
  for (const auto& [ref, lease] : seats) {
    const std::string holder = lease.is_present() ? lease->text("spec.holderIdentity") : "";
    if (holder.empty() || is_ours(lease)) {
      continue;
    }
    const Time unchanged =
        view.since(fmt::format("{} {} {}", describe(ref), holder, lease->text("spec.renewTime")));
    const Duration left = lease_expiry(*lease).value_or(Time()) - view.server_time(k_hub);
    const Time free = std::min(unchanged + seconds_at(lease->json(), "spec.leaseDurationSeconds"),
                               std::max(view.now() + left, unchanged + 2 * m_options.retry_period));
    if (view.now() >= free) {
      continue;
    }
    const Error held{
        .cluster = k_hub.cluster, .object = describe(ref), .cause = "it is held by " + holder};
    plan.await({held}).revisit_at(free);
    if (left > 0s && !m_rival) {
      m_rival = held;
    }
  }
  return plan;
}

Plan Election::release(const std::vector<Seat>& seats, const std::string& reason) const {
  Plan plan;
  for (const auto& [ref, lease] : seats) {
    if (is_ours(lease)) {
      Json body = lease->json();
      body["spec"]["holderIdentity"] = "";
      body["spec"]["leaseDurationSeconds"] = 1;
      plan.steps.push_back(steps::update(k_hub, kinds::k_lease, *lease, body, reason));
    }
  }
  return plan;
}

Step Election::claim(const Seat& seat, Time now) const {
  const auto& [ref, lease] = seat;
  Json body = lease.is_present() ? lease->json()
                                 : Json{{"metadata", {{"namespace", ref.ns}, {"name", ref.name}}}};
  if (m_accounted) {
    body["metadata"]["annotations"][k_accounted_annotation] = kubeio::format_time(*m_accounted);
  }
  Json& spec = body["spec"];
  if (!is_ours(lease)) {
    const auto transitions = kubeio::integer_at(spec, "leaseTransitions");
    spec["leaseTransitions"] = lease.is_present() ? transitions + 1 : 0;
    spec["holderIdentity"] = m_options.identity;
    spec["acquireTime"] = kubeio::format_micro_time(now);
  }
  spec["renewTime"] = kubeio::format_micro_time(now);
  spec["leaseDurationSeconds"] =
      std::chrono::ceil<std::chrono::seconds>(m_options.lease_duration).count();
  const char* reason = is_ours(lease) ? "this process is still the leader" : "nobody else holds it";
  return lease.is_present() ? steps::update(k_hub, kinds::k_lease, *lease, body, reason)
                            : steps::create(k_hub, kinds::k_lease, body, reason);
}

}  // namespace core
