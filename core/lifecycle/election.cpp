#include "core/lifecycle/election.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "core/api/binding.hpp"
#include "core/api/kinds.hpp"
#include "core/lifecycle/leases.hpp"
#include "core/runtime/steps.hpp"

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
  const auto leases = read(view);
  if (Plan others = await_others(view, leases); !others.is_settled()) {
    m_leads_until = Time();
    return others.merge(release(leases, "someone else holds another of the Leases"));
  }
  for (const auto& lease : leases) {
    if (lease.is_unknown()) {
      return Plan::awaiting(lease.unknown());
    }
  }

  const Time now = view.server_time(k_hub);
  Time oldest = now;
  for (std::size_t i = 0; i < leases.size(); ++i) {
    if (!is_ours(leases[i])) {
      m_leads_until = Time();
      return Plan::of(claim(m_leases[i], leases[i], now));
    }
    oldest = std::min(oldest, renewal_of(*leases[i]));
  }
  // Our reckoning of the server's clock can step back, which must not stretch a renewal.
  const Time seen = view.since("renewed at " + leases.front()->text("spec.renewTime"));
  const Time renewed = std::min(seen, view.now() - (now - oldest));
  m_leads_until = renewed + m_options.renew_deadline;
  if (view.now() < renewed + m_options.retry_period) {
    return {.revisit = renewed + m_options.retry_period};
  }
  Plan plan;
  for (std::size_t i = 0; i < leases.size(); ++i) {
    plan.steps.push_back(claim(m_leases[i], leases[i], now));
  }
  return plan;
}

Stage Election::resign() {
  m_resigned = true;
  m_leads_until = Time();
  return {.title = "Releasing the Leases",
          .decide = [this](View& view) { return release(read(view), "this copy is stopping"); },
          .limit = k_release_limit,
          .lenient = true};
}

std::vector<Observed<Object>> Election::read(View& view) const {
  std::vector<Observed<Object>> leases;
  for (const std::string& name : m_leases) {
    leases.push_back(view.get(k_hub, {kinds::k_lease, m_options.ns, name}, Keep::current));
  }
  return leases;
}

bool Election::is_ours(const Observed<Object>& lease) const {
  return lease.is_present() && lease->text("spec.holderIdentity") == m_options.identity;
}

Plan Election::await_others(View& view, const std::vector<Observed<Object>>& leases) {
  Plan plan;
  m_rival.reset();
  for (const auto& lease : leases) {
    const std::string holder = lease.is_present() ? lease->text("spec.holderIdentity") : "";
    if (holder.empty() || is_ours(lease)) {
      continue;
    }
    const Time unchanged =
        view.since(fmt::format("{} {} {}", lease->name(), holder, lease->text("spec.renewTime")));
    const Duration left = lease_expiry(*lease).value_or(Time()) - view.server_time(k_hub);
    const Time free = std::min(unchanged + seconds_at(lease->json(), "spec.leaseDurationSeconds"),
                               std::max(view.now() + left, unchanged + 2 * m_options.retry_period));
    if (view.now() >= free) {
      continue;
    }
    const Error held{.cluster = k_hub.cluster,
                     .object = describe(lease->ref(kinds::k_lease)),
                     .cause = "it is held by " + holder};
    plan.await({held}).revisit_at(free);
    if (left > 0s && !m_rival) {
      m_rival = held;
    }
  }
  return plan;
}

Plan Election::release(const std::vector<Observed<Object>>& leases,
                       const std::string& reason) const {
  Plan plan;
  for (const auto& lease : leases) {
    if (is_ours(lease)) {
      Json body = lease->json();
      body["spec"]["holderIdentity"] = "";
      body["spec"]["leaseDurationSeconds"] = 1;
      plan.steps.push_back(steps::update(k_hub, kinds::k_lease, *lease, body, reason));
    }
  }
  return plan;
}

Step Election::claim(const std::string& name, const Observed<Object>& lease, Time now) const {
  Json body = lease.is_present()
                  ? lease->json()
                  : Json{{"metadata", {{"namespace", m_options.ns}, {"name", name}}}};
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
  const char* reason = is_ours(lease) ? "this copy still leads" : "nobody else holds it";
  return lease.is_present() ? steps::update(k_hub, kinds::k_lease, *lease, body, reason)
                            : steps::create(k_hub, kinds::k_lease, body, reason);
}

}  // namespace core
