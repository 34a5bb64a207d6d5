#include "core/operations/guard/once.hpp"

#include <algorithm>

#include "core/controllers/placement/binding_state.hpp"
#include "core/election/leases.hpp"
#include "core/engine/plan/steps.hpp"
#include "core/operations/guard/guard.hpp"
#include "core/operations/guard/webhook_registration.hpp"

namespace core {
namespace {

Plan check_who_leads(View& view, GuardMode mode, GuardPass& pass) {
  Plan plan;
  const auto is_core_leading = is_musterctl_leading(view, plan);
  const auto lease = find_latest_lease(view, k_guard_lease);
  const auto holds = read_guard_holds(view);
  if (const Unknown* unknown = first_unknown(is_core_leading, lease, holds)) {
    return plan.require(*unknown);
  }
  pass.is_musterctl_leading = *is_core_leading;
  if (mode == GuardMode::release && lease.is_present() &&
      is_held_at(*lease, view.server_time(k_control_plane))) {
    return Plan::failing({.kind = ErrorKind::refused,
                          .cluster = k_control_plane.cluster,
                          .object = describe(lease->ref(kinds::k_lease)),
                          .cause = "it is held by " + lease->text("spec.holderIdentity") +
                                   ", which would write its holds again",
                          .next = "stop every replica of guard, and run the same command again"});
  }
  return {};
}

Plan list_holds(View& view, GuardPass& pass) {
  const auto holds = read_guard_holds(view);
  const auto fleet = read_fleet(view);
  if (const Unknown* unknown = first_unknown(holds, fleet)) {
    return Plan().require(*unknown);
  }
  pass.holds = *holds;
  for (GuardHold& hold : pass.holds) {
    hold.is_lasting = hold.is_lasting && are_ready(*fleet, {hold.cluster});
  }
  return {};
}

Plan delete_guard_lease(View& view) {
  const auto lease = find_latest_lease(view, k_guard_lease, ReadMode::watch);
  if (!lease.is_present() || is_held_at(*lease, view.server_time(k_control_plane))) {
    return lease.is_unknown() ? Plan::awaiting(lease.unknown()) : Plan();
  }
  return Plan::of(steps::optional(
      steps::remove(k_control_plane, kinds::k_lease, *lease, "guard is being removed")));
}

/// A guard that was killed leaves its configuration behind. One that may not read the configuration
/// has not written it either.
Plan delete_guard_webhook(View& view) {
  const auto stored = view.get(k_control_plane, k_guard_webhook, ReadMode::once);
  if (!stored.is_present()) {
    return stored.is_unknown() && !kubeio::is_denied(stored.unknown().error)
               ? Plan::awaiting(stored.unknown())
               : Plan();
  }
  return Plan::of(steps::optional(
      steps::remove(k_control_plane, k_guard_webhook.type, *stored, "guard is being removed")));
}

void append(Outcome& all, const Outcome& more) {
  all.steps.insert(all.steps.end(), more.steps.begin(), more.steps.end());
  all.notes.insert(all.notes.end(), more.notes.begin(), more.notes.end());
  all.errors.insert(all.errors.end(), more.errors.begin(), more.errors.end());
}

}  // namespace

GuardPass run_guard_once(kubeio::Loop& loop, const kubeio::Connector& connector,
                         const Connection& control_plane, Progress& progress, GuardMode mode,
                         const RunOnceOptions& options) {
  GuardPass pass;
  // Each phase has a driver of its own, so that it reads what the controllers have written.
  const auto run = [&](std::string title, ReconcileFunc reconcile) {
    Driver driver(loop, connector, progress);
    driver.connect(k_control_plane, control_plane);
    append(pass.outcome, driver.run(Job{"guard",
                                        {{.title = std::move(title),
                                          .reconcile = std::move(reconcile),
                                          .limit = options.limit,
                                          .timeout_kind = ErrorKind::failed}}}));
    return pass.outcome.errors.empty();
  };
  if (!run("Checking which controllers run",
           [&](View& view) { return check_who_leads(view, mode, pass); }) ||
      (mode == GuardMode::release && !run("Removing the webhook", delete_guard_webhook)) ||
      pass.is_musterctl_leading) {
    return pass;
  }
  const auto start = [&](Driver& driver) { return start_guard(driver, loop, {}, {.mode = mode}); };
  append(pass.outcome,
         run_controllers_once(loop, connector, control_plane, progress, start, options));
  if (pass.outcome.errors.empty() &&
      run("Listing the holds that are left", [&](View& view) { return list_holds(view, pass); }) &&
      mode == GuardMode::release &&
      std::all_of(pass.holds.begin(), pass.holds.end(),
                  [](const GuardHold& hold) { return hold.is_lasting; })) {
    run("Deleting the guard's Lease", delete_guard_lease);
  }
  return pass;
}

}  // namespace core
