#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/api/aliases.hpp"
#include "core/engine/plan/endpoint.hpp"
#include "core/engine/plan/observed.hpp"
#include "core/engine/plan/plan.hpp"

// The read interface of a reconcile function. It corresponds to controller-runtime's cached client,
// but never blocks, and starts informers on demand.
namespace core {

class Cache;
class Subscriber;
struct WorkerCall;

/// How a read is kept up to date. In every mode, this process's own writes are visible at once.
enum class ReadMode {
  once,       ///< Read once. The read is repeated only if it failed.
  watch,      ///< Watched. A wider watch of the same type is reused if one is running.
  watch_all,  ///< Watched through one watch of the whole type. Use it to read many objects of a
              ///< type.
  /// For `list` only: watched, but a change triggers no reconcile. Use it for types that change
  /// often.
  sampled,
};

/// Finds objects by something other than their name, like a client-go IndexFunc. Define each index
/// once, as a constant with a unique name.
struct Index {
  const char* name;
  std::vector<std::string> (*keys)(const Object&);
};

/// Selects the updates of an object that should trigger a reconcile, like a controller-runtime
/// predicate. Define each predicate once, as a constant with a unique name.
struct Predicate {
  const char* name;
  bool (*differs)(const Object& before, const Object& after);
};

using Objects = std::vector<Object>;

/// A function that computes, from all objects of a query, a value that many reconciles share.
using Digest = std::shared_ptr<const void> (*)(const Objects&);

/// The response to a repeated GET, such as a health probe.
struct Probe {
  Result<std::string> body;
  Time at;
  Time since;  ///< When the current run of successes, or of failures, began.
};

/// The only input of a reconcile function. The view answers from the cache and never blocks: data
/// that has not been read yet is returned as unknown, and is requested in the background. The view
/// tracks every read, so that the task is reconciled again when any of that data changes. Lists are
/// sorted by namespace, then name.
class View {
 public:
  using MemoFunc = std::shared_ptr<const void> (*)(View&, const std::string&);

  View(Cache& cache, Subscriber& subscriber) : m_cache(cache), m_subscriber(subscriber) {}

  [[nodiscard]] Time now() const;
  /// The current time by the API server's clock. Compare the timestamps in its objects with this.
  [[nodiscard]] Time server_time(const Endpoint& endpoint) const;
  /// Measures how long a condition has been true, for thresholds and grace periods. `fact` is any
  /// string that identifies the condition. Returns the time since which every reconcile of this
  /// task has passed the same `fact`, or the current time if the previous reconcile did not. The
  /// time starts again after the task has been paused, as when leadership was lost.
  [[nodiscard]] Time since(const std::string& fact);

  [[nodiscard]] Observed<Object> get(const Endpoint& endpoint, const ObjectRef& ref,
                                     ReadMode read_mode);
  /// Like `get` with `ReadMode::watch`, but an update triggers a reconcile only if the predicate
  /// matches it. Creation and deletion always do.
  [[nodiscard]] Observed<Object> get(const Endpoint& endpoint, const ObjectRef& ref,
                                     const Predicate& predicate);
  /// Like `get` with `ReadMode::once`, but the read fails if there is no response within `timeout`.
  [[nodiscard]] Observed<Object> get_within(const Endpoint& endpoint, const ObjectRef& ref,
                                            Duration timeout);
  /// The result is never absent.
  [[nodiscard]] Observed<Objects> list(const Endpoint& endpoint, const Query& query,
                                       ReadMode read_mode);
  /// Lists and watches the query. An update triggers a reconcile only if the predicate matches it.
  /// Creation and deletion always do. The result is never absent.
  [[nodiscard]] Observed<Objects> list(const Endpoint& endpoint, const Query& query,
                                       const Predicate& predicate);
  /// Returns `make` applied to the list above. The value is cached until an object changes.
  [[nodiscard]] Observed<std::shared_ptr<const void>> digest(const Endpoint& endpoint,
                                                             const Query& query,
                                                             const Predicate& predicate,
                                                             Digest make);
  /// Watches the query, and returns its objects that have `key` in the index. The result is never
  /// absent.
  [[nodiscard]] Observed<Objects> lookup(const Endpoint& endpoint, const Query& query,
                                         const Index& index, const std::string& key);

  /// Sends a GET to `path`, and repeats it if `every` is set. The result is unknown only until the
  /// first response.
  [[nodiscard]] Observed<Probe> probe(const Endpoint& endpoint, const std::string& path,
                                      std::optional<Duration> every = std::nullopt);
  /// The API server's discovery information, which is refreshed if `every` is set. All callers
  /// share one result, refreshed at the shortest interval that any of them asks for.
  [[nodiscard]] Observed<const kubeio::Discovery*> discovery(
      const Endpoint& endpoint, std::optional<Duration> every = std::nullopt);
  /// Maps a kind to its resource type. The result is absent only if discovery of the group version
  /// succeeded. While the kind is not found, discovery is repeated every few seconds, so that a
  /// newly installed API is noticed.
  [[nodiscard]] Observed<ResourceType> type_of(const Endpoint& endpoint,
                                               const std::string& api_version,
                                               const std::string& kind);
  /// Asks the API server for an access review, like `kubectl auth can-i`.
  [[nodiscard]] Observed<bool> allowed(const Endpoint& endpoint, const kubeio::Access& access);

  /// Memoises `make(view, argument)` for all tasks. The value is recomputed after anything that
  /// `make` read has changed. `make` may only read objects: it must not use the time, `since` or
  /// `last_write_result`, which belong to a single task.
  template <auto make>
  [[nodiscard]] auto derived(const std::string& argument) {
    using Made = const decltype(make(*this, argument));
    const MemoFunc compute = [](View& view,
                                const std::string& given) -> std::shared_ptr<const void> {
      return std::make_shared<Made>(make(view, given));
    };
    return std::static_pointer_cast<Made>(derive(compute, argument));
  }

  /// Runs the call in a worker process, with a limit of one second of CPU time. Throws
  /// `CallPending` until the result is available.
  [[nodiscard]] Result<Json> call_in_worker(WorkerCall call);

  /// Whether any read that this reconcile has made so far is still pending.
  [[nodiscard]] bool has_pending_reads() const;
  /// Whether a write to an object of this type and namespace, which any task queued before `time`,
  /// has had no response yet. The cache may not show such a write. Status updates and deferrable
  /// writes do not count. The response triggers no reconcile.
  [[nodiscard]] bool has_unanswered_write(const Endpoint& endpoint, const ResourceType& type,
                                          const std::string& ns, Time time) const;
  /// The result of this task's last write to the object. The result is forgotten as soon as one
  /// reconcile does not ask for it.
  [[nodiscard]] std::optional<WriteResult> last_write_result(const Endpoint& endpoint,
                                                             const ObjectRef& ref);
  /// The `Step::streak` of this task's last successful step that had one.
  [[nodiscard]] WriteStreak streak() const;

  /// Sets the endpoint's address and credentials. If they have changed, its informers are
  /// restarted.
  void connect(const Endpoint& endpoint, const Connection& connection);

 private:
  [[nodiscard]] std::shared_ptr<const void> derive(MemoFunc compute, const std::string& argument);

  Cache& m_cache;
  Subscriber& m_subscriber;
};

}  // namespace core
