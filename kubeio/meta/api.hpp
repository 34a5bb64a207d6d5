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

// `Api`, the asynchronous interface to a Kubernetes API server, and the types of its requests. It
// plays the role of client-go's dynamic and discovery clients.
namespace kubeio {

/// Selects objects of one type. A field that is left empty does not filter.
struct Query {
  ResourceType type;
  std::string ns;
  std::string name;
  std::string label_selector;
  std::string field_selector;
  bool metadata_only = false;
  /// Asks for the server's Table, as `kubectl get` does. Only `get` uses it, and a `View` does not.
  bool as_table = false;
  /// Lets the server answer a list from its watch cache, which is quicker and may be slightly
  /// behind. A `View` does not use this either.
  bool allows_watch_cache = false;
};

enum class Verb { create, update, patch, remove };

struct Write {
  Verb verb = Verb::create;
  ObjectRef ref;
  std::string subresource;  ///< For example `status`, `approval`, `finalize` or `token`.
  /// The object, a JSON merge patch, or a JSON patch if it is an array. The write is conditional on
  /// its `metadata.resourceVersion`, if any. For a delete, the body may hold `gracePeriodSeconds`.
  Object body;
  /// The preconditions of a delete. The UID is required. Deletes use background propagation.
  std::string if_uid;
  std::string if_resource_version;
  /// Sends `dryRun=All`: the server returns what it would store, and stores nothing. A delete
  /// ignores this field, and really deletes.
  bool server_dry_run = false;
};

/// The attributes of a SubjectAccessReview.
struct Access {
  std::string verb;
  ObjectRef ref;  ///< An empty namespace or name means all.
  std::string subresource;
  Impersonation who;  ///< The user to check. An empty user name means the caller.
};

struct ApiResource {
  ResourceType type;
  std::vector<std::string> verbs;
  /// Whether this is the most preferred version of its group that serves the resource.
  bool preferred = false;
  /// Such as `deploy`. The singular name is among them if it is not the kind in lower case.
  std::vector<std::string> short_names;
  std::vector<std::string> categories;  ///< Such as `all`.

  bool operator==(const ApiResource&) const = default;
};

struct Discovery {
  std::vector<ApiResource> resources;  ///< Every version of every resource, without subresources.
  /// The group versions whose discovery failed. Their resources are unknown, not absent.
  std::vector<std::string> failed;

  bool operator==(const Discovery&) const = default;
};

template <class T>
using Reply = std::function<void(Result<T>)>;

/// The callbacks of `Api::list_and_watch`.
struct WatchHandler {
  /// Receives all matching objects: at the start, and again whenever they have to be listed anew
  /// after an expired watch or an error. While polling, it is called whenever the result differs.
  std::function<void(std::vector<Object>)> on_list;
  std::function<void(Object, bool deleted)> on_change;
  /// Reports that the objects delivered so far may be stale. Retries continue with backoff.
  std::function<void(Error)> on_error;
};

/// A client of one API server, which is either real or in memory. A callback never runs before the
/// call that it was passed to has returned. Objects always have `apiVersion` and `kind`, including
/// the items of a list.
class Api {
 public:
  Api() = default;
  Api(const Api&) = delete;
  Api& operator=(const Api&) = delete;
  virtual ~Api() = default;

  /// Replies with nullopt only if the server says that this object does not exist.
  [[nodiscard]] virtual CancelHandle get(const ObjectRef& ref,
                                         Reply<std::optional<Object>> reply) = 0;
  /// Replies with the objects of all pages, or with an error.
  [[nodiscard]] virtual CancelHandle list(const Query& query, Reply<std::vector<Object>> reply) = 0;
  /// Lists, then watches until the handle is destroyed, like client-go's Reflector. If watching is
  /// forbidden, it polls instead. A query for one name is polled with `get`, so permission to get
  /// that object is enough.
  [[nodiscard]] virtual CancelHandle list_and_watch(const Query& query, WatchHandler handler) = 0;
  /// Replies with the object after the write, or with nullopt if the write deleted the object.
  [[nodiscard]] virtual CancelHandle write(const Write& write,
                                           Reply<std::optional<Object>> reply) = 0;
  /// Replies with the body of a GET on a path such as `/readyz`. Any status but 2xx is an error.
  [[nodiscard]] virtual CancelHandle fetch(const std::string& path, Reply<std::string> reply) = 0;
  [[nodiscard]] virtual CancelHandle discover(Reply<Discovery> reply) = 0;
  [[nodiscard]] virtual CancelHandle review(const Access& access, Reply<bool> reply) = 0;

  /// Returns the time on the server's clock, estimated from the `Date` header of its replies. Until
  /// the first reply, this is the local time.
  [[nodiscard]] virtual Time server_time() const = 0;
};

/// Creates the client for a server. Nothing is sent until the first call.
using Connector = std::function<std::unique_ptr<Api>(const Connection&)>;

/// Runs the loop until one call has finished. This is for commands that do one thing at a time:
/// `await<bool>(loop, [&](auto reply) { return api.review(access, reply); })`.
template <class T>
[[nodiscard]] Result<T> await(Loop& loop, const std::function<CancelHandle(Reply<T>)>& call) {
  std::optional<Result<T>> result;
  const CancelHandle pending = call([&](Result<T> value) { result.emplace(std::move(value)); });
  if (!loop.run_until([&] { return result.has_value(); })) {
    return fail({.kind = ErrorKind::interrupted, .cause = "interrupted"});
  }
  return std::move(*result);
}

}  // namespace kubeio
