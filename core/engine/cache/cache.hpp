#pragma once

#include <array>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/engine/cache/informer.hpp"
#include "core/engine/cache/informer_key.hpp"
#include "core/engine/cache/memo.hpp"
#include "core/engine/cache/polled.hpp"
#include "core/engine/cache/unanswered_writes.hpp"
#include "core/engine/cache/worker_pool.hpp"
#include "core/engine/plan/endpoint.hpp"

// The informers and polled results of every API server, like controller-runtime's cache. Reconcile
// functions use the cache only through a `View`.
namespace core {

/// Holds everything that has been read from every endpoint. Data that no reconcile reads any more
/// is dropped periodically.
class Cache {
 public:
  Cache(kubeio::Loop& loop, kubeio::Connector connector);

  [[nodiscard]] kubeio::Loop& loop() const { return m_loop; }
  [[nodiscard]] WorkerPool& workers() { return m_workers; }
  [[nodiscard]] UnansweredWrites& unanswered_writes() { return m_unanswered_writes; }

  void connect(const Endpoint& endpoint, const Connection& connection);
  /// The endpoint's client. `connect` must have been called for the endpoint. The cache may replace
  /// the client, so a caller must keep the pointer for as long as it has a request in flight.
  [[nodiscard]] const std::shared_ptr<kubeio::Api>& api(const Endpoint& endpoint);

  /// Returns the informer for exactly this key, and starts it if necessary.
  [[nodiscard]] Informer& informer(const Endpoint& endpoint, const InformerKey& key);
  /// Returns the informer for exactly this key, or null if none is running.
  [[nodiscard]] Informer* find_informer(const Endpoint& endpoint, const InformerKey& key);
  [[nodiscard]] Memo& derived(View::MemoFunc compute, const std::string& argument);

  template <class T>
  [[nodiscard]] Polled<T>& polled(const Endpoint& endpoint, const std::string& key,
                                  const typename Polled<T>::Fetch& fetch) {
    auto& source = server(endpoint).polled_results[key];
    if (!source) {
      source = std::make_unique<Polled<T>>(m_loop, fetch);
      source->start(*api(endpoint));
    }
    return static_cast<Polled<T>&>(*source);
  }

  /// Stores an object from a response in every informer that covers it, ahead of the watch.
  void observe(const Endpoint& endpoint, const ObjectRef& ref, const Object& object);
  void observe_deletion(const Endpoint& endpoint, const ObjectRef& ref, const std::string& uid);
  /// Call this after creating a namespace. The new namespace is empty, so objects that were read
  /// once, by name, from an earlier namespace with the same name are dropped.
  void observe_new_namespace(const Endpoint& endpoint, const std::string& ns);
  /// The UIDs that the informers have cached for the object with this name.
  [[nodiscard]] std::vector<std::string> known_uids(const Endpoint& endpoint, const ObjectRef& ref);
  /// Detects an API server that was restored from a backup. Call this before sending a request, and
  /// pass the object in the response to the returned function. If that object contradicts what was
  /// cached before the request, the endpoint's informers are restarted.
  [[nodiscard]] std::function<void(const Object&)> restore_check(const Endpoint& endpoint,
                                                                 const ObjectRef& ref);

  /// Wakes the subscribers of every informer, as if every object had changed.
  void wake_all();
  /// Drops the objects that were read with `ReadMode::once`.
  void forget_unwatched();

 private:
  struct Server {
    Connection connection;
    // Declared before the sources, so that their requests are destroyed before the client.
    std::shared_ptr<kubeio::Api> api;
    // Each key points into the query of its informer.
    std::map<InformerKey, std::unique_ptr<Informer>> informers;
    std::map<std::string, std::unique_ptr<Source>> polled_results;
    kubeio::CancelHandle restart;
  };

  [[nodiscard]] Server& server(const Endpoint& endpoint);
  void for_each_informer_of(const Endpoint& endpoint, const ObjectRef& ref,
                            const std::function<void(Informer&)>& action);
  void restart_sources(const Endpoint& endpoint);
  void on_restore(const Endpoint& endpoint);
  void sweep();

  kubeio::Loop& m_loop;
  kubeio::Connector m_connector;
  std::map<Endpoint, Server> m_servers;
  /// Speeds up `server` with the entries of the control plane and of the endpoint that was used
  /// last.
  std::array<std::pair<const Endpoint, Server>*, 2> m_recent{};
  /// Ordered by first use. An order by function address would differ from run to run.
  std::deque<std::pair<View::MemoFunc, std::unordered_map<std::string, Memo>>> m_derived;
  WorkerPool m_workers{m_loop};
  UnansweredWrites m_unanswered_writes;
  kubeio::CancelHandle m_sweep;
};

}  // namespace core
