#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "kubeio/base/error.hpp"
#include "kubeio/meta/connection.hpp"
#include "kubeio/meta/object.hpp"
#include "kubeio/os/loop.hpp"

namespace kubeio {

/// A set of objects of one type. What is left empty does not narrow it.
struct Query {
  ResourceType type;
  std::string ns;
  std::string name;
  std::string label_selector;
  std::string field_selector;
  bool metadata_only = false;
};

enum class Verb { create, update, patch, remove };

struct Write {
  Verb verb = Verb::create;
  ObjectRef ref;
  std::string subresource;  ///< `status`, `approval`, `finalize`, `token`.
  /// The object, or a JSON merge patch. Its `metadata.resourceVersion` makes the write conditional.
  /// A removal's may give `gracePeriodSeconds`.
  Object body;
  /// A removal's preconditions. The UID is required. Dependents go in the background.
  std::string if_uid;
  std::string if_resource_version;
  /// For an update: the server answers with what it would store, and stores nothing.
  bool rehearsal = false;
};

/// A question for a SubjectAccessReview.
struct Access {
  std::string verb;
  ObjectRef ref;  ///< An empty namespace or name means all.
  std::string subresource;
  Impersonation who;  ///< Whom it is about. With no user: ourselves.
};

struct ApiResource {
  ResourceType type;
  std::vector<std::string> verbs;
  bool preferred = false;  ///< Whether this is the first version of its group that serves it.

  bool operator==(const ApiResource&) const = default;
};

struct Discovery {
  std::vector<ApiResource> resources;  ///< Every version of each, without subresources.
  std::vector<std::string> failed;     ///< Group versions whose resources are unknown, not absent.

  bool operator==(const Discovery&) const = default;
};

template <class T>
using Reply = std::function<void(Result<T>)>;

struct Follower {
  /// All that matches: first, and again after every gap or failure.
  std::function<void(std::vector<Object>)> on_list;
  std::function<void(Object, bool deleted)> on_change;
  /// What was delivered is no longer known to be current. Attempts go on, with backoff.
  std::function<void(Error)> on_error;
};

/// One API server: a real one, or one in memory. No callback runs before its call has returned.
/// Objects always carry `apiVersion` and `kind`, those of lists too.
class Api {
 public:
  Api() = default;
  Api(const Api&) = delete;
  Api& operator=(const Api&) = delete;
  virtual ~Api() = default;

  /// Gives nothing only where the server says that this object does not exist.
  [[nodiscard]] virtual Pending get(const ObjectRef& ref, Reply<std::optional<Object>> reply) = 0;
  /// Every page, or an error.
  [[nodiscard]] virtual Pending list(const Query& query, Reply<std::vector<Object>> reply) = 0;
  /// Lists, then watches until it is dropped. It polls where a watch is forbidden: by `get` for a
  /// query that has a name, so that permission to get the object is enough.
  [[nodiscard]] virtual Pending follow(const Query& query, Follower follower) = 0;
  /// Gives the object as it now is, or nothing if the write has removed it.
  [[nodiscard]] virtual Pending write(const Write& write, Reply<std::optional<Object>> reply) = 0;
  /// The body of a GET such as `/readyz`. Any status but 2xx is an error.
  [[nodiscard]] virtual Pending fetch(const std::string& path, Reply<std::string> reply) = 0;
  [[nodiscard]] virtual Pending discover(Reply<Discovery> reply) = 0;
  [[nodiscard]] virtual Pending review(const Access& access, Reply<bool> reply) = 0;

  /// The time by the server's clock, from the Date of its replies; ours until one has come.
  [[nodiscard]] virtual Time server_time() const = 0;
};

/// Opens a server. Nothing is sent until the first call.
using Connector = std::function<std::unique_ptr<Api>(const Connection&)>;

/// Runs the loop for one call, for commands that do one thing at a time:
/// `await<bool>(loop, [&](auto reply) { return api.review(access, reply); })`.
template <class T>
[[nodiscard]] Result<T> await(Loop& loop, const std::function<Pending(Reply<T>)>& call) {
  std::optional<Result<T>> result;
  const Pending pending = call([&](Result<T> value) { result.emplace(std::move(value)); });
  if (!loop.run_until([&] { return result.has_value(); })) {
    return fail({.kind = ErrorKind::interrupted, .cause = "interrupted"});
  }
  return std::move(*result);
}

}  // namespace kubeio
