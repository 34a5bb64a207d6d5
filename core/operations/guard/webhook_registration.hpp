#pragma once

#include <string>

#include "core/api/kinds.hpp"
#include "core/api/names.hpp"
#include "core/engine/cache/view.hpp"

// Keeps the MutatingWebhookConfiguration through which the API server calls guard's webhook.
namespace core {

inline const ObjectRef k_guard_webhook{kinds::k_mutating_webhook, "", k_guard_lease};

/// A webhook that the API server cannot reach would delay every eviction by its timeout. So the
/// configuration first selects only a probe, which is the dry run of an Event. It selects evictions
/// once the probe has arrived, and is deleted if the probe does not.
class WebhookRegistration {
 public:
  /// `ca` is the PEM certificate that the API server should trust for `url`.
  WebhookRegistration(std::string url, std::string ca);
  /// For a process with no webhook, which only deletes what an earlier leader has left.
  WebhookRegistration() : m_has_stopped(true) {}

  /// Call this for each request that the webhook receives.
  void on_request() { m_is_reached = true; }
  /// Whether the stored configuration sends evictions to this process.
  [[nodiscard]] bool is_in_use(Time now) const { return now >= m_in_use_from; }
  /// `is_active` is whether this process may write holds. Its changes trigger no reconcile, so the
  /// plan always has a `requeue_at`.
  [[nodiscard]] Plan reconcile(View& view, bool is_active);
  /// Stops registering permanently. The returned phase deletes this process's configuration.
  [[nodiscard]] Phase withdraw();

 private:
  [[nodiscard]] bool is_own(const Observed<Object>& stored) const;
  [[nodiscard]] Plan remove_own(const Observed<Object>& stored, const std::string& reason) const;
  [[nodiscard]] Plan write(const Observed<Object>& stored, Time now);
  [[nodiscard]] Plan probe(View& view);
  [[nodiscard]] Plan give_up(const std::string& cause, const std::string& next);

  std::string m_url;
  std::string m_ca;
  bool m_is_reached = false;
  bool m_has_stopped = false;
  Time m_next_probe;
  Time m_next_takeover;
  Time m_in_use_from = Time::max();
};

}  // namespace core
