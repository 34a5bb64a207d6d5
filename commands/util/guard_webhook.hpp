#pragma once

#include <string>

#include "commands/util/daemon.hpp"
#include "core/operations/guard/admission.hpp"
#include "core/operations/guard/webhook_registration.hpp"

// Serves guard's mutating admission webhook. core/operations/guard/admission.hpp has its decision.
namespace commands {

[[nodiscard]] Flag webhook_address_flag();

/// Listens with a certificate of its own, which exists only in memory, and registers the webhook
/// with the API server while the daemon leads. The object must outlive `Daemon::run`.
class GuardWebhook {
 public:
  GuardWebhook(Context& context, Daemon& daemon) : m_context(context), m_daemon(daemon) {}

  /// Fails only for an address that the user gave. Otherwise `guard` runs without the webhook.
  [[nodiscard]] Result<> start(const kubeio::Connection& control_plane);
  [[nodiscard]] bool is_in_use() const { return m_registration.is_in_use(m_context.loop.now()); }

 private:
  [[nodiscard]] Result<> listen(const std::string& address);
  [[nodiscard]] kubeio::Page answer(const std::string& body);

  Context& m_context;
  Daemon& m_daemon;
  core::WebhookRegistration m_registration;
  core::HoldAdmission m_admission;
  kubeio::PageServer m_server;
};

}  // namespace commands
