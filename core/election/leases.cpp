#include "core/election/leases.hpp"

#include <algorithm>

#include "core/api/binding.hpp"
#include "core/api/kinds.hpp"
#include "core/api/names.hpp"

namespace core {
namespace {

/// How long a command waits for a controller-manager without a Lease to write again. After that,
/// the command does the controller-manager's work itself.
constexpr Duration k_leaseless_timeout = 30s;

bool has_live_holder(View& view, Plan& plan, const Object& lease) {
  const auto expiry = lease_expiry(lease);
  const Duration left = expiry ? *expiry - view.server_time(k_control_plane) : Duration::zero();
  if (left > Duration::zero()) {
    plan.requeue_by(view.now() + left);
  }
  return left > Duration::zero();
}

bool may_run_without_lease(View& view, Plan& plan, const std::string& name) {
  const auto leases = find_leases(view, k_manager_lease, k_system_namespace, ReadMode::watch);
  const auto cluster = view.get(k_control_plane, {kinds::k_cluster, "", name}, ReadMode::watch);
  if (leases.is_unknown() || !cluster.is_present()) {
    return !cluster.is_absent();
  }
  const auto write = last_manager_write(*cluster);
  if (!write || is_write_explained(*write, *leases)) {
    return false;
  }
  const Time due = view.since("a controller-manager wrote at " + kubeio::format_time(*write)) +
                   k_leaseless_timeout;
  if (view.now() < due) {
    plan.requeue_by(due);
  }
  return view.now() < due;
}

bool is_down(View& view, Plan& plan, const char* lease_name, const std::string& cluster) {
  const auto leases = find_leases(view, lease_name, k_system_namespace, ReadMode::watch);
  const auto is_held = [&](const Object& lease) { return has_live_holder(view, plan, lease); };
  return leases.is_present() && std::none_of(leases->begin(), leases->end(), is_held) &&
         !may_run_without_lease(view, plan, cluster);
}

}  // namespace

std::optional<Time> lease_renewal(const Object& lease) {
  auto renewed = kubeio::parse_time(lease.text("spec.renewTime"));
  for (const Json* entry : items_at(lease.json(), "metadata.managedFields")) {
    if ((*entry)["fieldsV1"]["f:spec"].contains("f:renewTime")) {
      renewed = std::max(renewed, kubeio::parse_time(text_at(*entry, "time")));
    }
  }
  return renewed;
}

std::optional<Time> lease_expiry(const Object& lease) {
  const auto renewed = lease_renewal(lease);
  if (!renewed || lease.text("spec.holderIdentity").empty()) {
    return std::nullopt;
  }
  return *renewed + seconds_at(lease.json(), "spec.leaseDurationSeconds");
}

bool is_held_at(const Object& lease, Time now) {
  return lease_expiry(lease).value_or(Time()) > now;
}

bool has_no_leader(View& view, Plan& plan, const std::string& ns, const std::string& name) {
  const auto lease = view.get(k_control_plane, {kinds::k_lease, ns, name}, ReadMode::watch);
  return lease.is_present() ? !has_live_holder(view, plan, *lease) : lease.is_absent();
}

Observed<Objects> find_leases(View& view, const std::string& name, const std::string& usual_ns,
                              ReadMode read_mode) {
  auto all =
      view.list(k_control_plane,
                {.type = kinds::k_lease, .field_selector = "metadata.name=" + name}, read_mode);
  if (!all.has_failed() || all.unknown().error.status != 403) {
    return all;
  }
  const auto usual = view.get(k_control_plane, {kinds::k_lease, usual_ns, name}, read_mode);
  if (usual.is_absent()) {
    Unknown unknown = all.unknown();
    unknown.error.cause = "the Lease " + name + " may be in any namespace: " + unknown.error.cause;
    return unknown;
  }
  return usual.is_present() ? Observed<Objects>(Objects{*usual}) : usual.unknown();
}

const Object* latest_lease(const Objects& leases, const std::string& name) {
  const Object* last = nullptr;
  for (const Object& lease : leases) {
    if (lease.name() == name && (last == nullptr || lease_expiry(lease) > lease_expiry(*last))) {
      last = &lease;
    }
  }
  return last;
}

Observed<Object> find_latest_lease(View& view, const std::string& name, ReadMode read_mode) {
  const auto leases = find_leases(view, name, k_system_namespace, read_mode);
  if (leases.is_unknown() && !kubeio::is_denied(leases.unknown().error)) {
    return leases.unknown();
  }
  const Object* last = leases.is_present() ? latest_lease(*leases, name) : nullptr;
  return last != nullptr ? Observed<Object>(*last) : Absent();
}

Required<bool> is_musterctl_leading(View& view, Plan& plan) {
  const auto manager = find_latest_lease(view, k_manager_lease, ReadMode::watch);
  const auto scheduler = find_latest_lease(view, k_scheduler_lease, ReadMode::watch);
  if (const Unknown* unknown = first_unknown(manager, scheduler)) {
    return *unknown;
  }
  return manager.is_present() && scheduler.is_present() &&
         manager->text("spec.holderIdentity") == scheduler->text("spec.holderIdentity") &&
         has_live_holder(view, plan, *manager) && has_live_holder(view, plan, *scheduler);
}

std::optional<Time> last_manager_write(const Object& object) {
  std::optional<Time> last;
  for (const Json* entry : items_at(object.json(), "metadata.managedFields")) {
    // The field manager is the binary's name, which lacks "karmada-" in a build from source.
    if (const std::string& manager = text_at(*entry, "manager");
        manager == "karmada-controller-manager" || manager == "controller-manager") {
      last = std::max(last, kubeio::parse_time(text_at(*entry, "time")));
    }
  }
  return last;
}

bool is_write_explained(Time write, const Objects& leases) {
  constexpr Duration k_usual_lease = 15s;
  return std::any_of(leases.begin(), leases.end(), [&](const Object& lease) {
    const auto renewed = last_manager_write(lease);
    const Duration held =
        std::max(k_usual_lease, seconds_at(lease.json(), "spec.leaseDurationSeconds"));
    const bool held_lease = renewed && write <= *renewed + held;
    const auto checked = kubeio::parse_time(lease.annotation(k_last_manager_write_annotation));
    return held_lease || write <= checked;
  });
}

bool is_manager_down(View& view, Plan& plan, const std::string& cluster) {
  return is_down(view, plan, k_manager_lease, cluster);
}

bool is_scheduler_down(View& view, Plan& plan, const std::string& cluster) {
  return is_down(view, plan, k_scheduler_lease, cluster);
}

}  // namespace core
