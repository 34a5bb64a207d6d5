#pragma once

#include <array>
#include <memory>
#include <string>
#include <vector>

#include <curl/curl.h>

#include "kubeio/base/error.hpp"
#include "kubeio/http/http.hpp"
#include "kubeio/http/transport_config.hpp"

// Configures libcurl for one request (headers, TLS and proxy), and translates libcurl's errors.
namespace kubeio::remote {

/// A libcurl easy handle for one request. `transport` must outlive the handle.
class EasyHandle {
 public:
  EasyHandle(const TransportConfig& transport, const Request& request, const Credential& credential,
             Duration connect_limit);
  EasyHandle(const EasyHandle&) = delete;
  EasyHandle& operator=(const EasyHandle&) = delete;

  [[nodiscard]] CURL* get() const { return m_handle.get(); }
  template <class T>
  void set(CURLoption option, T value) {
    curl_easy_setopt(get(), option, value);
  }

  /// Turns libcurl's error code into a message and a hint for the user.
  [[nodiscard]] Error explain(CURLcode code, bool was_sent) const;

 private:
  using List = std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)>;
  struct TrustOptions;

  void set_list(CURLoption option, const std::vector<std::string>& items);
  void set_blob(CURLoption option, std::string bytes);
  void set_tls(const Credential& credential);
  void set_proxy();
  void set_trust(const TrustOptions& options);
  [[nodiscard]] Error explain_untrusted_certificate() const;

  const TransportConfig& m_transport;
  std::array<char, CURL_ERROR_SIZE> m_message{};
  std::vector<List> m_lists;
  CURLcode m_blob_error = CURLE_OK;
  std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> m_handle;
};

/// The hint for a server that does not answer.
inline constexpr const char* k_check_server =
    "check that the server is running, and that its address is right and can be reached from here";

}  // namespace kubeio::remote
