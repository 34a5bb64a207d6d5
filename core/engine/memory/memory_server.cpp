#include "core/engine/memory/memory_server.hpp"

#include <deque>

#include "core/engine/cache/query.hpp"

namespace core {

/// Delivers watch events in order, and always asynchronously from the event loop.
class MemoryServer::Watch : public std::enable_shared_from_this<Watch> {
 public:
  Watch(MemoryServer& server, const Query& query, kubeio::WatchHandler handler)
      : m_server(server), m_filter(query), m_handler(std::move(handler)) {}

  void restart() {
    resume_version = 0;
    if (m_server.m_outage) {
      post([this, error = *m_server.m_outage] { m_handler.on_error(error); });
    } else {
      post([this, objects = m_server.list(m_filter.query())] { m_handler.on_list(objects); });
    }
  }

  void offer(const ResourceType& type, const Object* before, const Object* after) {
    if (m_server.m_outage || m_server.version() < resume_version ||
        type.plural != m_filter.query().type.plural ||
        resource_key(type) != resource_key(m_filter.query().type)) {
      return;
    }
    const bool selected = after != nullptr && m_filter.selects(*after);
    if (selected || (before != nullptr && m_filter.selects(*before))) {
      post([this, object = after != nullptr ? *after : *before, selected] {
        m_handler.on_change(object, !selected);
      });
    }
  }

  std::uint64_t resume_version = 0;

 private:
  void post(std::function<void()> delivery) {
    m_timers.push_back(m_server.m_loop.after(0s, [this, delivery = std::move(delivery)] {
      const auto self = shared_from_this();  // The handler may cancel this watch.
      delivery();
      m_timers.pop_front();
    }));
  }

  MemoryServer& m_server;
  QueryFilter m_filter;
  kubeio::WatchHandler m_handler;
  std::deque<kubeio::CancelHandle> m_timers;
};

class MemoryServer::Client final : public kubeio::Api {
 public:
  explicit Client(MemoryServer& server) : m_server(server) {}

  kubeio::CancelHandle get(const ObjectRef& ref,
                           kubeio::Reply<std::optional<Object>> reply) override {
    return answer(reply, [this, ref] { return m_server.get(ref); });
  }

  kubeio::CancelHandle list(const Query& query, kubeio::Reply<std::vector<Object>> reply) override {
    return answer(reply, [this, query] { return m_server.list(query); });
  }

  kubeio::CancelHandle list_and_watch(const Query& query, kubeio::WatchHandler handler) override {
    auto watch = std::make_shared<Watch>(m_server, query, std::move(handler));
    std::erase_if(m_server.m_watches, [](const auto& other) { return other.expired(); });
    m_server.m_watches.push_back(watch);
    watch->restart();
    return watch;
  }

  kubeio::CancelHandle write(const kubeio::Write& write,
                             kubeio::Reply<std::optional<Object>> reply) override {
    return answer(reply, [this, write] { return m_server.write(write); });
  }

  kubeio::CancelHandle fetch(const std::string& path, kubeio::Reply<std::string> reply) override {
    return answer(reply, [this, path]() -> Result<std::string> {
      const auto found = m_server.paths.find(path);
      if (found == m_server.paths.end()) {
        return fail({.cause = path + " is not served", .status = 404, .reason = "NotFound"});
      }
      return found->second;
    });
  }

  kubeio::CancelHandle discover(kubeio::Reply<kubeio::Discovery> reply) override {
    return answer(reply, [this] { return m_server.discovery; });
  }

  kubeio::CancelHandle review(const kubeio::Access& access, kubeio::Reply<bool> reply) override {
    return answer(reply, [this, access] { return !m_server.allows || m_server.allows(access); });
  }

  [[nodiscard]] Time server_time() const override { return m_server.m_loop.now(); }

 private:
  template <class T, class Compute>
  kubeio::CancelHandle answer(const kubeio::Reply<T>& reply, Compute compute) {
    return m_server.m_loop.after(0s, [this, reply, compute] {
      reply(m_server.m_outage ? Result<T>(fail(*m_server.m_outage)) : Result<T>(compute()));
    });
  }

  MemoryServer& m_server;
};

MemoryServer::MemoryServer(kubeio::Loop& loop) : MemoryStore(loop), m_loop(loop) {}

std::unique_ptr<kubeio::Api> MemoryServer::connect() {
  return std::make_unique<Client>(*this);
}

void MemoryServer::for_each_watch(const std::function<void(Watch&)>& action) {
  for (const auto& held : m_watches) {
    if (const auto watch = held.lock()) {
      action(*watch);
    }
  }
}

void MemoryServer::set_outage(std::optional<Error> outage) {
  m_outage = std::move(outage);
  for_each_watch([](Watch& watch) { watch.restart(); });
}

void MemoryServer::on_restore(std::uint64_t version) {
  for_each_watch([&](Watch& watch) { watch.resume_version = version; });
}

void MemoryServer::on_change(const ResourceType& type, const Object* before, const Object* after) {
  for_each_watch([&](Watch& watch) { watch.offer(type, before, after); });
}

}  // namespace core
