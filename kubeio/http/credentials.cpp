#include "kubeio/http/credentials.hpp"

#include <utility>

#include "kubeio/base/text.hpp"
#include "kubeio/http/exec_plugin.hpp"
#include "kubeio/http/transport_config.hpp"
#include "kubeio/os/files.hpp"

namespace kubeio::remote {

struct Credentials::Waiter {
  Reply<Credential> reply;
  CancelHandle delivery;
};

Credentials::Credentials(EventLoop& loop, Connection connection, RemoteOptions options,
                         Duration plugin_limit)
    : m_loop(loop),
      m_connection(std::move(connection)),
      m_options(std::move(options)),
      m_plugin_limit(plugin_limit) {
  if (const auto& provider = m_connection.oidc) {
    m_oidc = {*provider, provider->tokens};
  }
  if (!m_connection.token.empty() || !m_connection.token_file.empty() ||
      !m_connection.username.empty() || !m_connection.client_certificate.empty()) {
    m_connection.exec.reset();
  }
}

CancelHandle Credentials::obtain(Reply<Credential> reply) {
  const auto waiter = std::make_shared<Waiter>(Waiter{std::move(reply)});
  m_waiters.push_back(waiter);
  if (m_current && m_loop.now() < m_expires) {
    answer(*m_current);
  } else if (!m_connection.exec && !m_oidc) {
    answer(read());
  } else if (!m_issuing) {
    const auto on_issued = [this](const Result<IssuedCredential>& result) {
      m_issuing.reset();
      if (!result) {
        answer(fail(result.error()));
        return;
      }
      Credential credential = result->credential;
      if (m_oidc) {
        credential.certificate = m_connection.client_certificate;
        credential.key = m_connection.client_key;
      }
      m_current = credential;
      m_expires = result->expires.value_or(Time::max());
      answer(credential);
    };
    m_issuing = m_oidc ? obtain_id_token(m_loop, *m_oidc, m_options, on_issued)
                       : run_exec_plugin(m_loop, *m_connection.exec, m_connection,
                                         m_options.environment, m_plugin_limit, on_issued);
  }
  return waiter;
}

bool Credentials::invalidate(const Credential& credential) {
  if (m_oidc) {
    return false;  // As in kubectl, an ID token is refreshed only when it expires.
  }
  if (!m_connection.exec) {
    const auto latest = read();
    return latest && *latest != credential;
  }
  if (m_current == credential) {
    m_current.reset();
  }
  return true;
}

Result<Credential> Credentials::read() {
  if (!m_connection.token_file.empty()) {
    // If the file is missing or empty, as it may be during a rotation, the last token is used.
    const auto text = read_file(m_connection.token_file);
    if (text && !trim(*text).empty()) {
      m_connection.token = Sensitive(*text);
    } else if (m_connection.token.empty()) {
      return fail(text ? usage_error("the token file " + m_connection.token_file + " is empty",
                                     "check `tokenFile` in the kubeconfig")
                       : text.error());
    }
  }
  Credential credential{.certificate = m_connection.client_certificate,
                        .key = m_connection.client_key};
  const std::string token(trim(m_connection.token.reveal()));
  if (!fits_in_header(token)) {
    return fail_usage("the token holds a line break or another control character",
                      "check `token` and `tokenFile` in the kubeconfig");
  }
  if (!token.empty()) {
    credential.authorization = Sensitive("Bearer " + token);
  } else if (!m_connection.username.empty()) {
    credential.authorization = Sensitive(
        "Basic " + encode_base64(m_connection.username + ":" + m_connection.password.reveal()));
  }
  m_current = credential;
  m_expires = m_loop.now() + std::chrono::minutes(1);
  return credential;
}

void Credentials::answer(const Result<Credential>& result) {
  for (const auto& weak : std::exchange(m_waiters, {})) {
    if (const auto waiter = weak.lock()) {
      waiter->delivery =
          m_loop.after({}, [reply = std::move(waiter->reply), result] { reply(result); });
    }
  }
}

}  // namespace kubeio::remote
