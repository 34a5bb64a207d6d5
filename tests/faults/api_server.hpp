#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "core/engine/memory/memory_server.hpp"
#include "kubeio/pki/pki.hpp"
#include "tests/faults/vocabulary.hpp"

// A Kubernetes API server in memory that checks credentials and RBAC, for the fault matrix.
namespace faults {

struct User {
  std::string name;
  Words groups;
};

/// Adds authentication, RBAC, discovery and admission to a `core::MemoryServer`. Unlike a real API
/// server, this one does not cache authentications, so a revoked token fails at once.
class ApiServer {
 public:
  using Written = Result<std::optional<Object>>;

  ApiServer(kubeio::Loop& the_loop, std::string the_name);

  /// Returns the user that the credentials belong to, or a 401.
  [[nodiscard]] Result<User> authenticate(const Connection& connection) const;
  /// Like `authenticate`, but returns a 403 if RBAC forbids the access, and a 404 if the API is not
  /// served.
  [[nodiscard]] Result<User> authorize(const Connection& connection,
                                       const kubeio::Access& access) const;
  [[nodiscard]] Result<std::string> fetch(const Connection& connection,
                                          const std::string& path) const;
  /// Carries out a write that `authorize` has allowed.
  Written write(const User& user, kubeio::Write write);

  // Writes by an administrator, or by Kubernetes' own controllers.
  Written create(const ResourceType& type, Json body);
  Written patch(const ObjectRef& ref, Json changes);
  Written set_status(const ObjectRef& ref, Json status);
  Written remove(const ObjectRef& ref);

  /// Returns a token that is valid while the ServiceAccount exists, and the Secret if one is given.
  [[nodiscard]] std::string issue_token(const Object& account, const std::optional<Object>& secret);
  /// Signs a certificate request in PEM, and returns a client certificate that this server accepts.
  [[nodiscard]] std::string sign(const std::string& request, Duration life);

  /// Adds a resource to discovery, or takes it out.
  void serve(const ResourceType& type, bool is_served);
  [[nodiscard]] std::optional<ResourceType> type_of(const std::string& kind) const;
  [[nodiscard]] Connection administrator() const;

  kubeio::Loop& loop;
  const std::string name;
  const std::string url;
  const kubeio::KeyPair authority;
  core::MemoryServer store;
  /// A mutating webhook. It is called before each write that reaches `write`.
  std::function<void(kubeio::Write&)> mutate;
  /// Called after each write that reaches `write`, whether it has succeeded or failed.
  std::function<void(const User&, const kubeio::Write&, const Written&)> on_write;

 private:
  struct Credential {
    User user;
    Time expires = Time::max();
    /// The objects that must exist, each with its UID, for the credential to be valid.
    std::vector<std::pair<ObjectRef, std::string>> bound_to;
  };

  [[nodiscard]] std::optional<User> bootstrap_token_user(const std::string& token) const;
  [[nodiscard]] Result<std::string> fetch_resource(const Connection& connection,
                                                   const std::string& api_version,
                                                   Words segments) const;
  Written write_to_store(const User& user, kubeio::Write& write);

  std::map<std::string, Credential> m_credentials;  ///< By token, or by certificate.
};

/// Builds the error that the HTTP client would return for this response from a real server.
[[nodiscard]] Error status_error(int status, const std::string& reason, const std::string& cause);

}  // namespace faults
