#include "tests/simulation/network.hpp"

#include <algorithm>
#include <deque>

namespace simulation {
namespace {

using core::Error;
using core::fail;
using core::Object;
using core::Result;
using core::Time;
using kubeio::CancelHandle;
using kubeio::Reply;

/// The longest delay of a watch event. After a lost event, the watch lists again within this time,
/// and the list may then be delayed by this time too.
constexpr auto k_max_lag = 5s;
static_assert(2 * k_max_lag < k_staleness);

Error unreachable() {
  return {.cause = "no reply", .reason = kubeio::k_unreachable};
}

}  // namespace

/// A watch that guarantees only that events arrive in order, and that a new list follows every gap.
class Network::Watch : public std::enable_shared_from_this<Watch> {
 public:
  Watch(Network& network, Route route, kubeio::Api& server, core::Query query,
        kubeio::WatchHandler handler)
      : m_network(network),
        m_route(std::move(route)),
        m_server(server),
        m_query(std::move(query)),
        m_handler(std::move(handler)) {}

  void update_for_partition() {
    const bool is_partitioned = m_network.is_partitioned(m_route);
    if (m_is_partitioned == is_partitioned) {
      return;
    }
    const bool is_first = !m_is_partitioned.has_value();
    m_is_partitioned = is_partitioned;
    if (is_partitioned) {
      m_stream = nullptr;
      post(m_network.m_random.between(0s, k_max_lag),
           [this] { m_handler.on_error(unreachable()); });
    } else {
      reopen_within(is_first ? 10ms : 1s);
    }
  }

 private:
  void reopen_within(std::chrono::milliseconds limit) {
    m_stream = m_network.m_loop.after(m_network.m_random.between(1ms, limit), [this] {
      m_stream = m_server.list_and_watch(
          m_query, {.on_list =
                        [this](const std::vector<Object>& objects) {
                          post(lag(), [this, objects] { m_handler.on_list(objects); });
                        },
                    .on_change = [this](const Object& object,
                                        bool deleted) { on_change(object, deleted); }});
    });
  }

  void on_change(const Object& object, bool deleted) {
    if (m_network.m_random.percent(m_network.noise.lost_event)) {
      reopen_within(k_max_lag);
    } else {
      post(lag(), [this, object, deleted] { m_handler.on_change(object, deleted); });
    }
  }

  Duration lag() {
    if (m_network.has(Action::slow_watch, m_route, m_query.type.kind)) {
      return k_max_lag;
    }
    Random& random = m_network.m_random;
    return random.between(0s, random.percent(m_network.noise.late_event) ? k_max_lag : 10ms);
  }

  void post(Duration delay, std::function<void()> delivery) {
    kubeio::Loop& loop = m_network.m_loop;
    m_last_due = std::max(m_last_due, loop.now() + delay);
    m_timers.push_back(loop.after(m_last_due - loop.now(), [this, delivery = std::move(delivery)] {
      const auto self = shared_from_this();  // The handler may cancel this watch.
      delivery();
      m_timers.pop_front();
    }));
  }

  Network& m_network;
  Route m_route;
  kubeio::Api& m_server;
  core::Query m_query;
  kubeio::WatchHandler m_handler;
  std::optional<bool> m_is_partitioned;
  Time m_last_due;
  CancelHandle m_stream;  ///< The server's watch, or the timer that opens it.
  std::deque<CancelHandle> m_timers;
};

class Network::Client final : public kubeio::Api {
 public:
  Client(Network& network, Route route)
      : m_network(network),
        m_route(std::move(route)),
        m_server(network.m_callbacks.server(m_route.server)),
        m_watcher(m_server.connect()) {}

  CancelHandle get(const core::ObjectRef& ref, Reply<std::optional<Object>> reply) override {
    return call(std::move(reply), [this, ref] { return Written(m_server.get(ref)); });
  }

  CancelHandle list(const core::Query& query, Reply<std::vector<Object>> reply) override {
    return call(std::move(reply), [this, query] { return m_server.list(query); });
  }

  CancelHandle list_and_watch(const core::Query& query, kubeio::WatchHandler handler) override {
    auto watch = std::make_shared<Watch>(m_network, m_route, *m_watcher, query, std::move(handler));
    m_network.m_watches.push_back(watch);
    watch->update_for_partition();
    return watch;
  }

  CancelHandle write(const kubeio::Write& write, Reply<std::optional<Object>> reply) override {
    return call(std::move(reply), [this, write]() -> std::optional<Written> {
      if (m_network.has(Action::lost_writes, m_route, write.ref.type.kind)) {
        return Written(fail(unreachable()));
      }
      // Causes a conflict, with an earlier write that changes only the resourceVersion.
      if (write.ref.type.kind != "Lease" && m_network.m_random.percent(m_network.noise.conflict)) {
        if (const auto object = m_server.get(write.ref)) {
          m_server.put(write.ref.type, *object);
        }
      }
      return m_network.m_callbacks.write(m_route, write);
    });
  }

  /// No simulated member ever loses an API, so every path succeeds, except an unhealthy `/readyz`.
  CancelHandle fetch(const std::string& path, Reply<std::string> reply) override {
    return call(std::move(reply), [this, path]() -> Result<std::string> {
      if (path == "/readyz" && m_network.has(Action::unhealthy, m_route)) {
        return fail({.cause = "shutting down", .status = 500});
      }
      return "{}";
    });
  }

  CancelHandle discover(Reply<kubeio::Discovery> reply) override {
    return call(std::move(reply), [this] {
      kubeio::Discovery found;
      const bool is_partial = m_network.has(Action::partial_discovery, m_route);
      const bool is_short = is_partial || m_network.has(Action::short_discovery, m_route);
      for (const auto& resource : m_server.discovery.resources) {
        if (!is_short || resource.type.group().empty()) {
          found.resources.push_back(resource);
        } else if (is_partial) {
          found.failed.push_back(resource.type.api_version);
        }
      }
      return m_network.has(Action::empty_discovery, m_route) ? kubeio::Discovery() : found;
    });
  }

  CancelHandle review(const kubeio::Access& /*access*/, Reply<bool> reply) override {
    return call(std::move(reply), [] { return true; });
  }

  [[nodiscard]] Time server_time() const override { return m_network.m_loop.now(); }

 private:
  /// Sends a request and its reply, either of which may be lost. The client learns of a loss at
  /// once or after a timeout.
  template <class T, class Serve>
  CancelHandle call(Reply<T> reply, Serve serve) {
    auto handle = std::make_shared<CancelHandle>();
    *handle = m_network.m_loop.after(
        latency(), [this, &timer = *handle, reply = std::move(reply), serve = std::move(serve)] {
          Random& random = m_network.m_random;
          const bool arrives =
              !m_network.is_partitioned(m_route) && !random.percent(m_network.noise.lost_request);
          std::optional<Result<T>> result;
          if (arrives && !(result = serve())) {
            return;
          }
          const bool is_lost = !arrives || random.percent(m_network.noise.lost_reply);
          if (is_lost) {
            result = fail(unreachable());
          }
          timer = m_network.m_loop.after(is_lost && random.percent(50) ? k_max_lag : latency(),
                                         [reply, result = std::move(*result)] { reply(result); });
        });
    return handle;
  }

  Duration latency() { return m_network.m_random.between(1ms, 10ms); }

  Network& m_network;
  Route m_route;
  core::MemoryServer& m_server;
  std::unique_ptr<kubeio::Api> m_watcher;
};

kubeio::Connector Network::connector(const std::string& client) {
  return [this, client](const core::Connection& connection) {
    return std::make_unique<Client>(*this, Route{client, connection.server});
  };
}

void Network::set(Action fault, const Route& route, bool on) {
  if (on) {
    m_faults.emplace(fault, route);
  } else {
    m_faults.erase(std::find_if(m_faults.lower_bound(fault), m_faults.end(), [&](const auto& one) {
      return one.second.client == route.client && one.second.server == route.server &&
             one.second.kind == route.kind;
    }));
  }
  std::erase_if(m_watches, [](const auto& watch) { return watch.expired(); });
  for (const auto& watch : m_watches) {
    watch.lock()->update_for_partition();
  }
}

bool Network::has(Action fault, const Route& route, const std::string& kind) const {
  const auto [first, last] = m_faults.equal_range(fault);
  return std::any_of(first, last, [&](const auto& one) {
    return one.second.server == route.server && one.second.kind == kind &&
           (one.second.client.empty() || one.second.client == route.client);
  });
}

}  // namespace simulation
