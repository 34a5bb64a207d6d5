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
#include "core/engine/cache/worker_pool.hpp"
#include "core/engine/plan/endpoint.hpp"

namespace core {

/// All that has been read from every site. What no decision reads any more is let go.
class Cache {
 public:
  Cache(kubeio::Loop& loop, kubeio::Connector connector);

  [[nodiscard]] kubeio::Loop& loop() const { return m_loop; }
  [[nodiscard]] WorkerPool& workers() { return m_workers; }

  void connect(const Site& site, const Connection& connection);
  /// The site must have been connected. Whoever holds a request to it holds the result too.
  [[nodiscard]] const std::shared_ptr<kubeio::Api>& api(const Site& site);

  /// The feed for exactly this key, opened if need be.
  [[nodiscard]] Feed& feed(const Site& site, const FeedKey& key);
  [[nodiscard]] Feed* open_feed(const Site& site, const FeedKey& key);
  [[nodiscard]] Derived& derived(View::Recipe recipe, const std::string& argument);

  template <class T>
  [[nodiscard]] Reading<T>& reading(const Site& site, const std::string& key,
                                    const typename Reading<T>::Ask& ask) {
    auto& source = server(site).readings[key];
    if (!source) {
      source = std::make_unique<Reading<T>>(m_loop, ask);
      source->start(*api(site));
    }
    return static_cast<Reading<T>&>(*source);
  }

  /// Enters what a reply has shown of an object into every feed that covers it.
  void enter(const Site& site, const ObjectRef& ref, const Object& object);
  void enter_gone(const Site& site, const ObjectRef& ref, const std::string& uid);
  /// A namespace that we have just created is empty, whatever was once read in its predecessor.
  void enter_empty(const Site& site, const std::string& ns);
  /// The UIDs under which feeds know this object.
  [[nodiscard]] std::vector<std::string> known_uids(const Site& site, const ObjectRef& ref);
  /// Gives a function to call with the object as a request that leaves now shows it. That restarts
  /// the site's feeds if the server has gone back to an earlier state.
  [[nodiscard]] std::function<void(const Object&)> restore_check(const Site& site,
                                                                 const ObjectRef& ref);

  /// As if everything had changed.
  void wake_all();
  /// Forgets the objects that were read only once.
  void forget_unwatched();

 private:
  struct Server {
    Connection connection;
    std::shared_ptr<kubeio::Api> api;  // Before the sources, whose requests must go first.
    std::map<FeedKey, std::unique_ptr<Feed>> feeds;  // A key refers to its feed's query.
    std::map<std::string, std::unique_ptr<Source>> readings;
    kubeio::Pending restart;
  };

  [[nodiscard]] Server& server(const Site& site);
  void each_covering(const Site& site, const ObjectRef& ref,
                     const std::function<void(Feed&)>& action);
  void restart_sources(const Site& site);
  void on_restore(const Site& site);
  void sweep();

  kubeio::Loop& m_loop;
  kubeio::Connector m_connector;
  std::map<Site, Server> m_servers;
  std::array<std::pair<const Site, Server>*, 2> m_recent{};  ///< Mostly the hub and one member.
  /// In the order of first use: that of their addresses would differ from run to run.
  std::deque<std::pair<View::Recipe, std::unordered_map<std::string, Derived>>> m_derived;
  WorkerPool m_workers{m_loop};
  kubeio::Pending m_sweep;
};

}  // namespace core
