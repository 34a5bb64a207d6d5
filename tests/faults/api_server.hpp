#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "core/engine/memory/memory_server.hpp"
#include "kubeio/pki/pki.hpp"
#include "tests/faults/vocabulary.hpp"

namespace faults {

struct User {
  std::string name;
  Words groups;
};

/// A store in memory with what an API server puts before it: authentication, RBAC, discovery and
/// admission. Unlike a real one it does not remember a token, so a revocation holds at once.
class ApiServer {
 public:
  using Written = Result<std::optional<Object>>;

  ApiServer(kubeio::Loop& the_loop, std::string the_name);

  /// Who the credentials stand for, or a 401.
  [[nodiscard]] Result<User> authenticate(const Connection& connection) const;
  /// The same, or a 403 if RBAC forbids the access, or a 404 if its API is not served.
  [[nodiscard]] Result<User> admit(const Connection& connection,
                                   const kubeio::Access& access) const;
  [[nodiscard]] Result<std::string> fetch(const Connection& connection,
                                          const std::string& path) const;
  /// A write that has been admitted.
  Written write(const User& user, kubeio::Write write);

  // Writes by an administrator, or by Kubernetes' own controllers.
  Written create(const ResourceType& type, Json body);
  Written patch(const ObjectRef& ref, Json changes);
  Written set_status(const ObjectRef& ref, Json status);
  Written remove(const ObjectRef& ref);

  /// A token that works for as long as the ServiceAccount lives, and the Secret if one is given.
  [[nodiscard]] std::string issue_token(const Object& account, const std::optional<Object>& secret);
  /// A client certificate for a PEM request.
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
  /// Hears of each write that the store has answered.
  std::function<void(const User&, const kubeio::Write&, const Written&)> on_write;

 private:
  struct Credential {
    User user;
    Time expires = Time::max();
    std::vector<std::pair<ObjectRef, std::string>> bound_to;  ///< Objects and their UIDs.
  };

  [[nodiscard]] std::optional<User> bootstrapper(const std::string& token) const;
  [[nodiscard]] Result<std::string> fetch_resource(const Connection& connection,
                                                   const std::string& api_version,
                                                   Words segments) const;
  Written carry_out(const User& user, kubeio::Write& write);

  std::map<std::string, Credential> m_credentials;  ///< By token, or by certificate.
};

/// An error as the client of a real server reports it.
[[nodiscard]] Error status_error(int status, const std::string& reason, const std::string& cause);

}  // namespace faults
