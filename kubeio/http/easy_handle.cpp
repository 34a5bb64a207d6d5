#include "kubeio/http/easy_handle.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include "kubeio/base/text.hpp"
#include "kubeio/os/files.hpp"
#include "kubeio/os/posix.hpp"

namespace kubeio::remote {
namespace {

constexpr const char* k_unset = nullptr;
/// The buffer is large because a stream with a full buffer blocks all others on its connection.
constexpr long k_buffer_size = 120L * 1024;

/// Keeps child processes from inheriting connections.
int close_on_exec(void* /*context*/, curl_socket_t socket, curlsocktype /*purpose*/) {
  ::fcntl(socket, F_SETFD, FD_CLOEXEC);
  return CURL_SOCKOPT_OK;
}

/// Whether the process has run out of file descriptors. libcurl does not report that as the cause
/// when it fails to open a socket, load the system's root CAs or look up a name.
bool is_out_of_descriptors() {
  return lacks_descriptors(4);  // A name lookup needs the most descriptors.
}

/// Returns the subject alternative names of the server's certificate. Returns nullopt if the chain
/// did not verify, because libcurl records the certificate only after that.
std::optional<std::vector<std::string>> subject_alternative_names(CURL* handle) {
  curl_certinfo* chain = nullptr;
  if (curl_easy_getinfo(handle, CURLINFO_CERTINFO, &chain) != CURLE_OK || chain == nullptr ||
      chain->num_of_certs == 0) {
    return std::nullopt;
  }
  constexpr std::string_view k_field = "X509v3 Subject Alternative Name:";
  std::vector<std::string> names;
  for (const curl_slist* line = chain->certinfo[0]; line != nullptr; line = line->next) {
    if (const std::string_view text = line->data; text.starts_with(k_field)) {
      for (const std::string& entry : split(text.substr(k_field.size()), ',')) {
        names.emplace_back(trim(entry.substr(entry.find(':') + 1)));
      }
    }
  }
  return names;
}

}  // namespace

/// The options for verifying a peer. libcurl has one set for the server, and another for an https
/// proxy.
struct EasyHandle::TrustOptions {
  CURLoption verify_peer;
  CURLoption verify_host;
  CURLoption blob;
  CURLoption file;
  CURLoption directory;
};

EasyHandle::EasyHandle(const TransportConfig& transport, const Request& request,
                       const Credential& credential, Duration connect_limit)
    : m_transport(transport), m_handle(curl_easy_init(), curl_easy_cleanup) {
  set(CURLOPT_URL, (transport.verified.text() + request.path).c_str());
  set(CURLOPT_PATH_AS_IS, 1L);
  set(CURLOPT_CUSTOMREQUEST, request.method.c_str());
  set(CURLOPT_ERRORBUFFER, m_message.data());
  set(CURLOPT_BUFFERSIZE, k_buffer_size);
  set(CURLOPT_NOSIGNAL, 1L);
  set(CURLOPT_SOCKOPTFUNCTION, close_on_exec);
  set(CURLOPT_TCP_KEEPALIVE, 1L);
  set(CURLOPT_CONNECTTIMEOUT_MS, static_cast<long>(connect_limit / std::chrono::milliseconds(1)));
#if CURL_AT_LEAST_VERSION(7, 87, 0)
  set(CURLOPT_QUICK_EXIT, 1L);  // Cancelling would otherwise block until a name lookup ends.
#endif
  if (transport.compress && !request.is_stream()) {
    set(CURLOPT_ACCEPT_ENCODING, "gzip");
  }

  std::vector<std::string> headers = transport.headers;
  headers.push_back("Accept: " + request.accept);
  if (!credential.authorization.empty()) {
    headers.push_back("Authorization: " + credential.authorization.reveal());
  }
  if (request.etag && !request.etag->empty()) {
    headers.push_back("If-None-Match: " + *request.etag);
  }
  if (request.method != "GET") {
    headers.insert(headers.end(), {"Content-Type: " + request.content_type, "Expect:"});
    set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request.body.size()));
    set(CURLOPT_COPYPOSTFIELDS, request.body.c_str());
  }
  set_list(CURLOPT_HTTPHEADER, headers);
  set_proxy();
  if (transport.server.scheme == "https") {
    set_tls(credential);
  }
  if (m_blob_error != CURLE_OK) {
    // Make the request fail, rather than send it with the wrong CA or without the client
    // certificate.
    set(CURLOPT_URL, k_unset);
  }
}

void EasyHandle::set_list(CURLoption option, const std::vector<std::string>& items) {
  curl_slist* list = nullptr;
  for (const std::string& item : items) {
    list = curl_slist_append(list, item.c_str());
  }
  m_lists.emplace_back(list, curl_slist_free_all);
  set(option, list);
}

void EasyHandle::set_blob(CURLoption option, std::string bytes) {
  curl_blob blob{bytes.data(), bytes.size(), CURL_BLOB_COPY};
  if (const CURLcode code = curl_easy_setopt(get(), option, &blob); code != CURLE_OK) {
    m_blob_error = code;
  }
}

void EasyHandle::set_tls(const Credential& credential) {
  set(CURLOPT_HTTP_VERSION, static_cast<long>(CURL_HTTP_VERSION_2TLS));
  set(CURLOPT_PIPEWAIT, 1L);
  set(CURLOPT_SSLVERSION, static_cast<long>(CURL_SSLVERSION_TLSv1_2));
  set(CURLOPT_CERTINFO, 1L);
  if (m_transport.verified.host != m_transport.server.host) {
    set_list(CURLOPT_CONNECT_TO,
             {"::" + m_transport.server.host + ":" + m_transport.server.port_or_default()});
  }
  if (!credential.certificate.empty()) {
    set_blob(CURLOPT_SSLCERT_BLOB, credential.certificate);
    set_blob(CURLOPT_SSLKEY_BLOB, credential.key.reveal());
    set(CURLOPT_KEYPASSWD, "");  // OpenSSL would prompt for the password of an encrypted key.
  }
  set_trust({CURLOPT_SSL_VERIFYPEER, CURLOPT_SSL_VERIFYHOST, CURLOPT_CAINFO_BLOB, CURLOPT_CAINFO,
             CURLOPT_CAPATH});
}

void EasyHandle::set_trust(const TrustOptions& options) {
  if (m_transport.insecure) {
    set(options.verify_peer, 0L);
    set(options.verify_host, 0L);
  } else if (!m_transport.ca.empty()) {
    set_blob(options.blob, m_transport.ca);
    // Otherwise libcurl would trust the system's root CAs as well as this CA.
    set(options.file, k_unset);
    set(options.directory, k_unset);
  } else {
    if (!m_transport.system_ca_file.empty()) {
      set(options.file, m_transport.system_ca_file.c_str());
    }
    if (!m_transport.system_ca_directory.empty()) {
      set(options.directory, m_transport.system_ca_directory.c_str());
    }
  }
}

void EasyHandle::set_proxy() {
  // Both options are always set, so that libcurl never reads the proxy variables by its own rules.
  set(CURLOPT_PROXY, m_transport.proxy.c_str());
  set(CURLOPT_NOPROXY, "");
  set(CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
  set_list(CURLOPT_PROXYHEADER, m_transport.proxy_headers);
  if (m_transport.proxy.starts_with("http://")) {
    set(CURLOPT_PROXYPORT, 80L);  // Applies only if the URL has no port. libcurl's default is 1080.
  } else if (m_transport.proxy.starts_with("https://")) {
    // As in Go, an https proxy is verified with the same settings as the server.
    set_trust({CURLOPT_PROXY_SSL_VERIFYPEER, CURLOPT_PROXY_SSL_VERIFYHOST,
               CURLOPT_PROXY_CAINFO_BLOB, CURLOPT_PROXY_CAINFO, CURLOPT_PROXY_CAPATH});
  }
}

Error EasyHandle::explain_untrusted_certificate() const {
  const auto names = subject_alternative_names(get());
  if (!names || std::string_view(m_message.data()).find("name") == std::string_view::npos) {
    return {.cause = fmt::format("the certificate of {} is not trusted ({})",
                                 m_transport.describe(), m_message.data()),
            .next = "check that `certificate-authority` in the kubeconfig is this server's CA",
            .reason = k_untrusted};
  }
  return {.cause = fmt::format("the certificate of {} is not valid for {}: it names {}",
                               m_transport.describe(), m_transport.verified.host,
                               names->empty() ? "no host" : join(*names, ", ")),
          .next = "use one of those names as `server` or `tls-server-name` in the kubeconfig",
          .reason = k_untrusted};
}

Error EasyHandle::explain(CURLcode code, bool was_sent) const {
  const std::string server = m_transport.describe();
  if (m_blob_error != CURLE_OK) {
    return {.cause = "libcurl rejected the certificates or the key for " + server,
            .next = m_blob_error == CURLE_BAD_FUNCTION_ARGUMENT
                        ? "keep each below 8 MB"
                        : "use a libcurl that is built with OpenSSL"};
  }
  std::string detail = m_message[0] == '\0' ? curl_easy_strerror(code) : m_message.data();
  long system_error = 0;
  curl_easy_getinfo(get(), CURLINFO_OS_ERRNO, &system_error);
  if (!was_sent && code != CURLE_PEER_FAILED_VERIFICATION && system_error == 0 &&
      is_out_of_descriptors()) {
    return {.cause = fmt::format("cannot connect to {}: too many open files", server),
            .next = k_raise_file_limit,
            .reason = k_unreachable};
  }
  if (detail.find("thread failed to start") != std::string::npos) {
    return {.cause = fmt::format(
                "cannot connect to {}: no thread can be started to look up its name", server),
            .next = "raise the limits on memory, processes and open files (ulimit -v, -u, -n)",
            .reason = k_unreachable};
  }
  switch (code) {
    case CURLE_PEER_FAILED_VERIFICATION:
      return explain_untrusted_certificate();
    case CURLE_SSL_CACERT_BADFILE:
      return {.cause = "cannot load the certificate authority for " + server,
              .next = "check that `certificate-authority` in the kubeconfig is a PEM certificate",
              .reason = k_untrusted};
    case CURLE_SSL_CERTPROBLEM:
      return {.cause = "cannot load the client certificate and key for " + server,
              .next = "check that they belong together, and are PEM text with no password"};
    case CURLE_COULDNT_CONNECT:
      if (system_error != 0) {
        detail = describe_errno(static_cast<int>(system_error));
      }
      break;
    case CURLE_COULDNT_RESOLVE_HOST:
    case CURLE_COULDNT_RESOLVE_PROXY:
      detail = "no such host";
      break;
    case CURLE_OPERATION_TIMEDOUT:
      detail = "connecting timed out";
      break;
    case CURLE_SSL_CONNECT_ERROR:
      detail = "the TLS handshake failed (" + detail + ")";
      break;
    default:
      if (was_sent) {
        return {.cause = fmt::format("the connection to {} was cut ({})", server, detail),
                .next = k_check_server,
                .reason = k_unreachable};
      }
  }
  return {.cause = fmt::format("cannot reach {}: {}", server, detail),
          .next = k_check_server,
          .reason = k_unreachable};
}

}  // namespace kubeio::remote
