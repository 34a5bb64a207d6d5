#include "kubeio/http/oidc.hpp"

#include <cerrno>
#include <filesystem>
#include <utility>

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>

#include "kubeio/base/text.hpp"
#include "kubeio/http/client.hpp"
#include "kubeio/kubeconfig/persist_tokens.hpp"
#include "kubeio/os/posix.hpp"
#include "kubeio/pki/jwt.hpp"

namespace kubeio::remote {
namespace {

using namespace std::chrono_literals;

/// As in kubectl, a token is refreshed this early, so that it does not expire in transit.
constexpr Duration k_expiry_margin = 10s;
constexpr Duration k_lock_timeout = 20s;
constexpr const char* k_sign_in = "sign in again, to put new tokens into the kubeconfig";

/// Returns the HTTP status and any RFC 6749 error code. The rest of the issuer's reply is left out,
/// because it may quote a token.
std::string describe_oauth_error(const Error& error) {
  for (const char* code : {"invalid_grant", "invalid_client", "unauthorized_client",
                           "unsupported_grant_type", "invalid_scope", "invalid_request"}) {
    if (error.cause.find(code) != std::string::npos) {
      return fmt::format("{}, {}", error.status, code);
    }
  }
  return std::to_string(error.status);
}

class Refresh {
 public:
  Refresh(EventLoop& loop, OidcSession& session, RemoteOptions options,
          Reply<IssuedCredential> reply)
      : m_loop(loop),
        m_session(session),
        m_provider(session.provider),
        m_options(std::move(options)),
        m_reply(std::move(reply)),
        m_lock_deadline(loop.now() + k_lock_timeout),
        m_step(loop.after({}, [this] { start(); })) {}
  Refresh(const Refresh&) = delete;
  Refresh& operator=(const Refresh&) = delete;

 private:
  [[nodiscard]] Time usable_until() const {
    return jwt_expiry(m_provider.tokens.id).value_or(Time()) - k_expiry_margin;
  }

  /// Tries to take the lock for refreshing, and returns whether to go ahead. Two contexts often
  /// share one user, and only one of them may use the refresh token. The refresh goes ahead without
  /// the lock if locking is impossible, or after `k_lock_timeout`.
  ///
  /// The lock is a flock on the kubeconfig's directory, because the file itself gets replaced.
  /// Unlike kubectl's lock file, it is released when the process exits.
  [[nodiscard]] bool try_lock_kubeconfig() {
    if (m_lock.fd < 0) {
      std::error_code ignored;
      const auto folder = std::filesystem::canonical(m_provider.file, ignored).parent_path();
      m_lock.fd = ::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    }
    return m_lock.fd < 0 || ::flock(m_lock.fd, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK ||
           m_loop.now() >= m_lock_deadline;
  }

  void start() {
    if (m_loop.now() >= usable_until()) {
      if (!try_lock_kubeconfig()) {
        m_step = m_loop.after(20ms, [this] { start(); });
        return;
      }
      if (const auto stored = kubeconfig::read_tokens(m_provider);
          stored && *stored != m_session.stored) {
        m_provider.tokens = m_session.stored = *stored;
      }
    }
    if (m_loop.now() < usable_until()) {
      succeed();
    } else if (m_provider.tokens.refresh.empty()) {
      give_up({.cause = "it has expired, and there is no refresh-token", .next = k_sign_in});
    } else {
      discover();
    }
  }

  void discover() {
    const std::string& issuer = m_provider.issuer;
    ask(issuer + (issuer.ends_with('/') ? "" : "/") + ".well-known/openid-configuration", {}, {},
        [this](const Result<std::string>& body) {
          m_endpoint = text_at(parse_json(body.value_or("")).value_or(Json()), "token_endpoint");
          if (!m_endpoint.empty()) {
            redeem(true);
            return;
          }
          Error error = body ? Error{.cause = "the issuer names no token_endpoint"} : body.error();
          error.next = "check `idp-issuer-url` and `idp-certificate-authority` in the kubeconfig";
          give_up(std::move(error));
        });
  }

  /// Exchanges the refresh token for new tokens. Issuers expect the client ID and secret either in
  /// the Authorization header or in the body, and do not reliably say which, so both are tried.
  void redeem(bool in_header) {
    const std::string id = percent_encode(m_provider.client_id);
    const std::string secret = percent_encode(m_provider.client_secret.reveal());
    Request request{.method = "POST",
                    .content_type = "application/x-www-form-urlencoded",
                    .body = "grant_type=refresh_token&refresh_token=" +
                            percent_encode(m_provider.tokens.refresh.reveal())};
    Connection connection;
    if (in_header) {
      connection.username = id;
      connection.password = Sensitive(secret);
    } else {
      request.body += "&client_id=" + id + (secret.empty() ? "" : "&client_secret=" + secret);
    }
    ask(m_endpoint, connection, request, [this, in_header](const Result<std::string>& body) {
      if (body) {
        accept(parse_json(*body).value_or(Json()));
      } else if (body.error().status == 0) {
        give_up(body.error());
      } else if (in_header) {
        redeem(false);
      } else {
        const bool is_retryable = is_transient(body.error());
        give_up(
            {.cause = fmt::format("the issuer refused ({})", describe_oauth_error(body.error())),
             .next = is_retryable ? "try again" : k_sign_in,
             .reason = is_retryable ? k_unreachable : ""});
      }
    });
  }

  void accept(const Json& answer) {
    const Sensitive id(text_at(answer, "id_token"));
    const bool is_usable = jwt_expiry(id).has_value();
    if (is_usable) {
      m_provider.tokens.id = id;
    }
    if (const auto refresh = text_at(answer, "refresh_token"); !refresh.empty()) {
      m_provider.tokens.refresh = Sensitive(refresh);
    }
    if (const auto stored = kubeconfig::store_tokens(m_provider)) {
      m_session.stored = m_provider.tokens;
    } else if (m_options.warn) {
      m_options.warn(fmt::format(
          "{}: the refreshed OIDC tokens are not saved, so you may have to sign in again: {}",
          m_provider.file, stored.error().cause));
    }
    if (is_usable) {
      succeed();
    } else {
      give_up({.cause = "the issuer gave no id_token that is a JWT",
               .next = "sign in again, with the scope openid"});
    }
  }

  void ask(const std::string& url, Connection connection, Request request,
           const Reply<std::string>& reply) {
    // The path is sent unchanged, because its query and trailing slash matter to some issuers.
    constexpr std::string_view k_scheme = "https://";
    const auto path = std::min(url.find('/', k_scheme.size()), url.size());
    connection.server = url.substr(0, path);
    connection.ca = m_provider.ca;
    request.path = url.substr(path);
    // This runs from a timer, because the caller may be a callback of the client that is replaced.
    m_step = m_loop.after({}, [this, connection, request, reply, k_scheme] {
      if (!lower_case(connection.server).starts_with(k_scheme)) {
        give_up({.cause = "the issuer and its token_endpoint must be https URLs",
                 .next = "check `idp-issuer-url` in the kubeconfig"});
        return;
      }
      m_client.emplace(m_loop, connection, m_options);
      m_step = m_client->send(request, reply);
    });
  }

  void succeed() {
    std::exchange(m_reply, {})(IssuedCredential{
        {.authorization = Sensitive("Bearer " + m_provider.tokens.id.reveal())}, usable_until()});
  }

  /// Reports the failure. The HTTP status is cleared, because callers would mistake it for the API
  /// server's.
  void give_up(Error error) {
    error.cause = fmt::format(R"(cannot refresh the OIDC token of user "{}": {})", m_provider.user,
                              error.cause);
    error.reason = is_transient(error) ? k_unreachable : "";
    error.status = 0;
    std::exchange(m_reply, {})(fail(std::move(error)));
  }

  EventLoop& m_loop;
  OidcSession& m_session;
  OidcProvider& m_provider;
  RemoteOptions m_options;
  Reply<IssuedCredential> m_reply;
  Time m_lock_deadline;
  Descriptor m_lock{-1};
  std::string m_endpoint;
  std::optional<Client> m_client;
  /// Declared last so that it is destroyed first: a request must not outlive `m_client`.
  CancelHandle m_step;
};

}  // namespace

CancelHandle obtain_id_token(EventLoop& loop, OidcSession& session, const RemoteOptions& options,
                             Reply<IssuedCredential> reply) {
  return std::make_shared<Refresh>(loop, session, options, std::move(reply));
}

}  // namespace kubeio::remote
