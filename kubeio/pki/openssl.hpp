#pragma once

#include <memory>
#include <string>
#include <string_view>

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include "kubeio/base/error.hpp"

// Helpers for the implementation of pki.hpp: smart pointers for OpenSSL's objects, and reading and
// writing PEM.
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

/// Returns an error, and clears OpenSSL's error queue. Otherwise libcurl would mistake the queued
/// errors for those of a connection.
inline tl::unexpected<Error> failure(std::string cause) {
  ERR_clear_error();
  return fail({.cause = std::move(cause)});
}

/// The text must outlive the stream.
inline Owned<BIO> stream_of(std::string_view text) {
  return Owned<BIO>(
      BIO_new_mem_buf(text.empty() ? "" : text.data(), static_cast<int>(text.size())));
}

/// A passphrase callback that always fails. Without a callback, OpenSSL prompts on the terminal.
inline int no_passphrase(char* /*buffer*/, int /*size*/, int /*writing*/, void* /*data*/) {
  return -1;
}

/// Reads the next PEM block of type `T`. Returns null if there is none.
template <class T>
Owned<T> read_pem(T* (*read)(BIO*, T**, pem_password_cb*, void*), const Owned<BIO>& stream) {
  return Owned<T>(read(stream.get(), nullptr, no_passphrase, nullptr));
}

/// Returns the PEM text that `write` produces, or an empty string on failure.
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
