#include "commands/util/guard_webhook.hpp"

#include <exception>

#include <fmt/core.h>

#include "kubeio/base/text.hpp"
#include "kubeio/http/url.hpp"
#include "kubeio/pki/pki.hpp"

namespace commands {
namespace {

constexpr const char* k_address_flag = "webhook-bind-address";
/// The key is lost when the process ends, so the certificate is never renewed.
constexpr kubeio::Duration k_certificate_life = std::chrono::hours(24 * 365 * 20);

std::string without_brackets(const std::string& host) {
  return host.starts_with('[') ? host.substr(1, host.size() - 2) : host;
}

/// Replaces an empty host in `HOST:PORT` with this machine's address on the route to the server.
Result<std::string> with_host(const std::string& address, const std::string& server) {
  if (!address.starts_with(':')) {
    return address;
  }
  const auto url = kubeio::remote::parse_url(server).value_or(kubeio::remote::Url());
  return kubeio::local_address_towards(without_brackets(url.host)).map([&](const auto& host) {
    return host + address;
  });
}

}  // namespace

Flag webhook_address_flag() {
  return {k_address_flag, Flag::Type::text, ":0",
          "The address at which the API server calls the admission webhook; an empty host is this "
          "machine's address on the route to the API server, and 0 disables the webhook",
          "HOST:PORT"};
}

Result<> GuardWebhook::start(const kubeio::Connection& control_plane) {
  const std::string& address = m_context.args.text(k_address_flag);
  Result<> listening;
  if (address != "0" && !address.empty()) {
    listening = with_host(address, control_plane.server).and_then([&](const std::string& full) {
      return listen(full);
    });
  }
  if (!listening && m_context.args.given(k_address_flag)) {
    listening.error().next = fmt::format("set --{} to another address, or to 0", k_address_flag);
    return listening;
  }
  if (!listening) {
    m_daemon.log("running without the admission webhook: " + listening.error().cause);
  }
  core::Driver& driver = m_daemon.driver();
  driver.start("webhook", [this, &driver](core::View& view) {
    return m_registration.reconcile(view, driver.is_leader());
  });
  m_daemon.before_stepping_down([this] { return m_registration.withdraw(); });
  return {};
}

Result<> GuardWebhook::listen(const std::string& address) {
  const std::string host = without_brackets(address.substr(0, address.rfind(':')));
  if (host == "0.0.0.0" || host == "::") {
    return kubeio::fail_usage("the API server cannot call the webhook at " + address);
  }
  const auto ca = kubeio::make_ca({"musterctl guard CA"}, k_certificate_life);
  const auto certificate = ca.and_then([&](const kubeio::KeyPair& authority) {
    return kubeio::issue_certificate(authority, {"musterctl guard"}, {host}, k_certificate_life);
  });
  // Only those who may read the configuration learn the path.
  const std::string path = "/" + kubeio::random_text(24);
  return certificate
      .and_then([&](const kubeio::KeyPair& pair) {
        return m_context.serve_webhook(
            address,
            {path, {pair.pem, pair.key}, [this](const std::string& body) { return answer(body); }});
      })
      .map([&](kubeio::PageServer server) {
        m_server = std::move(server);
        m_registration = {"https://" + m_server.address + path, ca->pem};
        m_daemon.log("serving the admission webhook on " + m_server.address);
      });
}

kubeio::Page GuardWebhook::answer(const std::string& body) {
  const auto review = kubeio::parse_json(body);
  if (!review) {
    return {400, "the request is not JSON\n"};
  }
  m_registration.on_request();
  const kubeio::Json& request = at(*review, "request");
  std::optional<core::AdmittedHold> hold;
  try {
    if (m_daemon.driver().is_leader()) {
      m_daemon.driver().inspect(
          [&](core::View& view) { hold = m_admission.review(view, request); });
    }
  } catch (const std::exception& bug) {  // The caller is a C library.
    m_daemon.log(fmt::format("internal error in the admission webhook: {}", bug.what()));
  }
  if (hold && !kubeio::flag_at(request, "dryRun")) {
    m_daemon.log(hold->message);
  }
  return {.body = kubeio::to_text(core::admission_response(request, hold)),
          .content_type = "application/json"};
}

}  // namespace commands
