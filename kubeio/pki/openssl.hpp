#pragma once

#include <memory>
#include <string>
#include <string_view>

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include "kubeio/base/error.hpp"

// What the files behind pki.hpp share: ownership of OpenSSL's objects, and their PEM form.
namespace kubeio::openssl {

struct Free {
  void operator()(BIO* bio) const { BIO_free(bio); }
  void operator()(EVP_PKEY* key) const { EVP_PKEY_free(key); }
  void operator()(GENERAL_NAMES* names) const { GENERAL_NAMES_free(names); }
  void operator()(X509* certificate) const { X509_free(certificate); }
  void operator()(X509_EXTENSION* extension) const { X509_EXTENSION_free(extension); }
  void operator()(X509_EXTENSIONS* extensions) const {
    sk_X509_EXTENSION_pop_free(extensions, X509_EXTENSION_free);
  }
  void operator()(X509_REQ* request) const { X509_REQ_free(request); }
};

template <class T>
using Owned = std::unique_ptr<T, Free>;

/// Empties OpenSSL's error queue too, or libcurl would take our errors for a connection's.
inline tl::unexpected<Error> failure(std::string cause) {
  ERR_clear_error();
  return fail({.cause = std::move(cause)});
}

/// The text must outlive the stream.
inline Owned<BIO> stream_of(std::string_view text) {
  return Owned<BIO>(
      BIO_new_mem_buf(text.empty() ? "" : text.data(), static_cast<int>(text.size())));
}

/// With no callback, OpenSSL asks for a passphrase on the terminal.
inline int no_passphrase(char* /*buffer*/, int /*size*/, int /*writing*/, void* /*data*/) {
  return -1;
}

/// The next object of its type, or null.
template <class T>
Owned<T> read_pem(T* (*read)(BIO*, T**, pem_password_cb*, void*), const Owned<BIO>& stream) {
  return Owned<T>(read(stream.get(), nullptr, no_passphrase, nullptr));
}

/// Empty if it fails.
template <class Write, class... Arguments>
std::string write_pem(Write write, Arguments... arguments) {
  const Owned<BIO> stream(BIO_new(BIO_s_mem()));
  if (!stream || write(stream.get(), arguments...) != 1) {
    return {};
  }
  char* data = nullptr;
  const auto size = BIO_get_mem_data(stream.get(), &data);
  return {data, static_cast<std::size_t>(size)};
}

}  // namespace kubeio::openssl
