#include "tests/faults/client.hpp"

#include <algorithm>
#include <array>
#include <deque>

#include <fmt/core.h>

#include "tests/faults/rbac.hpp"

namespace faults {
namespace {

using kubeio::Access;
using kubeio::Reply;

constexpr Duration k_latency = 1ms;
// These four match the HTTP client's timings.
constexpr Duration k_request_limit = 32s;
constexpr Duration k_poll_interval = 500ms;
constexpr Duration k_first_backoff = 100ms;
constexpr Duration k_last_backoff = 2s;

Error unreachable() {
  return status_error(0, kubeio::k_unreachable, "no reply");
}

/// The error that the client gets instead of the server's answer, if the fault causes one.
std::optional<Error> error_of(Fault fault) {
  const auto refusal = [](int status, const char* reason) {
    return status_error(status, reason, "a test says so");
  };
  switch (fault) {
    case Fault::none:
    case Fault::interrupt:
    case Fault::cut:
    case Fault::conflict:
      return std::nullopt;
    case Fault::status_401:
      return refusal(401, "Unauthorized");
    case Fault::status_403:
      return refusal(403, "Forbidden");
    case Fault::status_409:
      return refusal(409, "Conflict");
    case Fault::status_410:
      return refusal(410, "Expired");
    case Fault::status_429:
      return refusal(429, "TooManyRequests");
    case Fault::status_500:
      return refusal(500, "InternalError");
    default:
      return unreachable();
  }
}

Duration reply_delay(Fault fault) {
  return fault == Fault::stall ? k_request_limit : k_latency;
}

Access access_to(const char* verb, const Query& query) {
  return {verb, {query.type, query.ns, query.name}};
}

struct Route {
  ClientState& state;
  ApiServer& server;
  Connection connection;

  /// Asks the injector for the request's fault, and returns it. Also kills or interrupts the
  /// process, or makes the server unreachable, if the fault requires that.
  [[nodiscard]] Fault inject_fault(Request::Type type, const Access& access) const {
    if (state.unreachable_servers.contains(&server)) {
      return Fault::outage;
    }
    if (!state.injector) {
      return Fault::none;
    }
    const Fault fault = state.injector({type,
                                        fmt::format("{}: {} {} {}", server.name, access.verb,
                                                    describe(access.ref), access.subresource),
                                        access});
    if (fault == Fault::kill_before || fault == Fault::kill_after) {
      state.process.kill();
    } else if (fault == Fault::interrupt) {
      state.process.signal();
    } else if (fault == Fault::outage) {
      state.unreachable_servers.insert(&server);
    }
    return fault;
  }
};

/// As on a real server, a watch stays open after its credentials are revoked. If RBAC allows only
/// `get`, the HTTP client polls instead, so the credentials are then checked at every poll.
class Watch : public std::enable_shared_from_this<Watch> {
 public:
  Watch(const Route& route, Query query, kubeio::WatchHandler handler)
      : m_route(route),
        m_store(route.server.store.connect()),
        m_query(std::move(query)),
        m_handler(std::move(handler)) {
    open_after(k_latency);
  }

 private:
  void open_after(Duration pause) {
    m_stream = nullptr;
    m_timer = m_route.state.process.after(pause, [this] { open(); });
  }

  void open() {
    const Fault fault = m_route.inject_fault(Request::Type::watch, access_to("watch", m_query));
    if (const auto error = error_of(fault)) {
      fail_with(*error, reply_delay(fault));
      return;
    }
    m_polls = !m_query.name.empty() &&
              !m_route.server.authorize(m_route.connection, access_to("watch", m_query));
    if (!is_authorized()) {
      return;
    }
    m_backoff = k_first_backoff;
    const auto on_list = [this, fault](const std::vector<Object>& objects) {
      post(k_latency, [this, objects] { m_handler.on_list(objects); });
      if (fault == Fault::cut) {
        fail_with(unreachable(), 1s);
      }
    };
    const auto on_change = [this](const Object& object, bool deleted) {
      if (m_route.state.unreachable_servers.contains(&m_route.server)) {
        fail_with(unreachable(), k_latency);
      } else if (!m_polls || is_authorized()) {
        post(2 * k_latency, [this, object, deleted] { m_handler.on_change(object, deleted); });
      }
    };
    m_stream = m_store->list_and_watch(m_query, {.on_list = on_list, .on_change = on_change});
  }

  bool is_authorized() {
    const auto user =
        m_route.server.authorize(m_route.connection, access_to(m_polls ? "get" : "list", m_query));
    if (!user) {
      fail_with(user.error(), k_latency);
    } else if (m_polls) {
      m_timer = m_route.state.process.after(k_poll_interval, [this] { is_authorized(); });
    }
    return user.has_value();
  }

  void fail_with(Error error, Duration delay) {
    error.object = describe(access_to("", m_query).ref);
    post(delay, [this, error] { m_handler.on_error(error); });
    open_after(delay + (error.status == 403 ? k_poll_interval : m_backoff));
    m_backoff = std::min(2 * m_backoff, k_last_backoff);
  }

  /// Calls `delivery` after `delay`, but never before an earlier delivery.
  void post(Duration delay, std::function<void()> delivery) {
    Process& process = m_route.state.process;
    m_last_due = std::max(m_last_due, process.now() + delay);
    m_deliveries.push_back(
        process.after(m_last_due - process.now(), [this, delivery = std::move(delivery)] {
          const auto self = shared_from_this();  // The handler may cancel this watch.
          delivery();
          m_deliveries.pop_front();
        }));
  }

  const Route& m_route;
  std::unique_ptr<kubeio::Api> m_store;
  Query m_query;
  kubeio::WatchHandler m_handler;
  bool m_polls = false;
  Duration m_backoff = k_first_backoff;
  Time m_last_due;
  CancelHandle m_stream;
  CancelHandle m_timer;
  std::deque<CancelHandle> m_deliveries;
};

class Client final : public kubeio::Api {
 public:
  explicit Client(Route route) : m_route(std::move(route)), m_server(m_route.server) {}

  CancelHandle get(const ObjectRef& ref, Reply<std::optional<Object>> reply) override {
    const Access access{"get", ref};
    return call(Request::Type::read, access, std::move(reply), [this, access](Fault) {
      return authorize(access).map([&](const User&) { return m_server.store.get(access.ref); });
    });
  }

  CancelHandle list(const Query& query, Reply<std::vector<Object>> reply) override {
    const Access access = access_to("list", query);
    return call(Request::Type::read, access, std::move(reply), [this, access, query](Fault) {
      return authorize(access).map([&](const User&) { return m_server.store.list(query); });
    });
  }

  CancelHandle list_and_watch(const Query& query, kubeio::WatchHandler handler) override {
    return std::make_shared<Watch>(m_route, query, std::move(handler));
  }

  CancelHandle write(const kubeio::Write& write, Reply<std::optional<Object>> reply) override {
    const Access access{verb_of(write), write.ref, write.subresource};
    const auto type = write.verb == Verb::create ? Request::Type::creation : Request::Type::change;
    return call(type, access, std::move(reply), [this, access, write](Fault fault) {
      if (const auto old = m_server.store.get(write.ref); old && fault == Fault::conflict) {
        m_server.store.put(write.ref.type, *old);  // Only its resourceVersion changes.
      }
      return authorize(access).and_then(
          [&](const User& user) { return m_server.write(user, write); });
    });
  }

  CancelHandle fetch(const std::string& path, Reply<std::string> reply) override {
    return call(Request::Type::read, {"get " + path}, std::move(reply),
                [this, path](Fault) { return m_server.fetch(m_route.connection, path); });
  }

  CancelHandle discover(Reply<kubeio::Discovery> reply) override {
    return call(Request::Type::read, {"discovery"}, std::move(reply), [this](Fault) {
      return m_server.authenticate(m_route.connection).map([&](const User&) {
        return m_server.store.discovery;
      });
    });
  }

  CancelHandle review(const Access& access, Reply<bool> reply) override {
    const Access asking{"review " + access.verb, access.ref, access.subresource};
    return call(Request::Type::read, asking, std::move(reply), [this, access](Fault) {
      return m_server.authenticate(m_route.connection).map([&](const User& self) {
        const auto& who = access.who;
        return is_allowed(m_server.store, who.user.empty() ? self : User{who.user, who.groups},
                          access);
      });
    });
  }

  [[nodiscard]] Time server_time() const override { return m_server.loop.now(); }

 private:
  [[nodiscard]] Result<User> authorize(const Access& access) const {
    return m_server.authorize(m_route.connection, access);
  }

  template <class T, class Serve>
  CancelHandle call(Request::Type type, const Access& access, Reply<T> reply, Serve serve) {
    auto handle = std::make_shared<CancelHandle>();
    *handle = m_route.state.process.after(
        k_latency,
        [this, &timer = *handle, type, access, reply = std::move(reply), serve = std::move(serve)] {
          const Fault fault = m_route.inject_fault(type, access);
          const auto error = error_of(fault);
          if (fault == Fault::kill_after || fault == Fault::drop_after) {
            static_cast<void>(serve(fault));
          }
          Result<T> result = error ? Result<T>(fail(*error)) : serve(fault);
          if (!result && !access.ref.type.kind.empty()) {
            result.error().object = describe(access.ref);
          }
          timer = m_route.state.process.after(
              reply_delay(fault), [reply, result = std::move(result)] { reply(result); });
        });
    return handle;
  }

  Route m_route;
  ApiServer& m_server;
};

}  // namespace

const char* name_of(Fault fault) {
  constexpr std::array k_names{
      "none", "kill",     "kill-after", "interrupt", "drop-before", "drop-after", "stall", "outage",
      "cut",  "conflict", "401",        "403",       "409",         "410",        "429",   "500"};
  static_assert(k_names.size() == static_cast<std::size_t>(Fault::status_500) + 1);
  return k_names.at(static_cast<std::size_t>(fault));
}

const char* verb_of(const kubeio::Write& write) {
  constexpr std::array k_verbs{"create", "update", "patch", "delete"};
  return k_verbs.at(static_cast<std::size_t>(write.verb));
}

std::vector<Fault> Request::faults() const {
  std::vector<Fault> all{Fault::kill_before, Fault::interrupt,  Fault::drop_before,
                         Fault::stall,       Fault::outage,     Fault::status_401,
                         Fault::status_403,  Fault::status_409, Fault::status_410,
                         Fault::status_429,  Fault::status_500};
  if (type == Type::watch) {
    all.push_back(Fault::cut);
  } else if (type != Type::read) {
    all.insert(all.end(), {Fault::kill_after, Fault::drop_after});
  }
  if (type == Type::change) {
    all.push_back(Fault::conflict);
  }
  return all;
}

std::unique_ptr<kubeio::Api> connect(ClientState& state, ApiServer& server,
                                     const Connection& connection) {
  return std::make_unique<Client>(Route{state, server, connection});
}

}  // namespace faults
