#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/api/names.hpp"
#include "core/engine/cache/view.hpp"
#include "core/engine/plan/plan.hpp"

namespace core {

/// The defaults are those of Karmada's `--leader-elect-*` flags.
struct ElectionOptions {
  std::string identity;  ///< Unique to this process. Empty: take no Lease, and lead regardless.
  std::string ns = k_system_namespace;
  Duration lease_duration = 15s;
  Duration renew_deadline = 10s;
  Duration retry_period = 2s;
  /// Karmada's controllers may keep the Leases in any namespace, or run without them.
  bool looks_for_karmada = false;
};

/// Holds all of some Leases on the control plane, or none, by client-go's protocol.
///
/// They are taken one at a time and in order, so that of two copies that start together one gets
/// them all. Someone else's is taken when it has been released; or has not changed for its
/// duration; or has run out by the server's clock and has not changed for two retry periods. So a
/// holder whose clock is wrong keeps its Lease for as long as it renews it.
class Election {
 public:
  Election(std::vector<std::string> leases, ElectionOptions options);

  /// The standing decision. It leaves its conclusions here, for the two questions below.
  [[nodiscard]] Plan decide(View& view);
  /// Whether every Lease is ours and was renewed within the deadline.
  [[nodiscard]] bool leads_at(Time now) const { return now < m_leads_until; }
  /// Who is in the way: the holder of a Lease that has not run out.
  [[nodiscard]] const std::optional<Error>& rival() const { return m_rival; }

  /// Stops leading, for good. The stage releases the Leases, so that nobody waits for them.
  [[nodiscard]] Stage resign();

 private:
  /// A Lease to hold, which may have to be created.
  struct Seat {
    ObjectRef ref;
    Observed<Object> lease;
  };

  [[nodiscard]] bool is_ours(const Observed<Object>& lease) const;
  [[nodiscard]] Plan await_others(View& view, const std::vector<Seat>& seats);
  [[nodiscard]] Plan await_leaseless_manager(View& view, const std::vector<Seat>& seats);
  [[nodiscard]] Plan release(const std::vector<Seat>& seats, const std::string& reason) const;
  [[nodiscard]] Step claim(const Seat& seat, Time now) const;
  [[nodiscard]] std::vector<Seat> read(View& view) const;

  std::vector<std::string> m_leases;
  ElectionOptions m_options;
  Time m_leads_until;
  std::optional<Error> m_rival;
  std::optional<Time> m_accounted;  ///< The last write of a controller-manager that has stopped.
  bool m_resigned = false;
};

}  // namespace core
