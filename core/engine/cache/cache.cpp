#include "core/engine/cache/cache.hpp"

#include <algorithm>
#include <set>
#include <stdexcept>
#include <utility>

namespace core {
namespace {

constexpr Duration k_sweep_interval = 30s;

}  // namespace

Cache::Cache(kubeio::Loop& loop, kubeio::Connector connector)
    : m_loop(loop), m_connector(std::move(connector)) {
  sweep();
}

void Cache::connect(const Endpoint& endpoint, const Connection& connection) {
  Server& known = m_servers[endpoint];
  if (known.connection == connection) {
    return;
  }
  known.connection = connection;
  // The old client must outlive the requests that the sources are about to cancel.
  const auto old = std::exchange(known.api, nullptr);
  restart_sources(endpoint);
}

void Cache::on_restore(const Endpoint& endpoint) {
  if (Server& known = server(endpoint); !known.restart) {
    known.restart = m_loop.after(0s, [this, endpoint] { restart_sources(endpoint); });
  }
}

void Cache::restart_sources(const Endpoint& endpoint) {
  Server& known = server(endpoint);
  const auto restart = [&](auto& sources) {
    for (auto& [key, source] : sources) {
      source->start(*api(endpoint));
      source->wake_all();
    }
  };
  restart(known.informers);
  restart(known.polled_results);
  known.restart = nullptr;
}

Cache::Server& Cache::server(const Endpoint& endpoint) {
  auto*& recent = m_recent[endpoint == k_control_plane ? 0 : 1];
  if (recent == nullptr || recent->first != endpoint) {
    const auto found = m_servers.find(endpoint);
    if (found == m_servers.end()) {
      throw std::out_of_range("there is no connection to " + endpoint.cluster);
    }
    recent = &*found;
  }
  return recent->second;
}

const std::shared_ptr<kubeio::Api>& Cache::api(const Endpoint& endpoint) {
  Server& known = server(endpoint);
  if (!known.api) {
    known.api = m_connector(known.connection);
  }
  return known.api;
}

Informer& Cache::informer(const Endpoint& endpoint, const InformerKey& key) {
  if (Informer* open = find_informer(endpoint, key)) {
    return *open;
  }
  auto made = std::make_unique<Informer>(m_loop, key.query(), key.watched,
                                         [this, endpoint] { on_restore(endpoint); });
  Informer& informer = *made;
  server(endpoint).informers.emplace(InformerKey(informer.filter().query(), key.watched),
                                     std::move(made));
  informer.start(*api(endpoint));
  return informer;
}

Informer* Cache::find_informer(const Endpoint& endpoint, const InformerKey& key) {
  const auto& informers = server(endpoint).informers;
  const auto found = informers.find(key);
  return found == informers.end() ? nullptr : found->second.get();
}

Memo& Cache::derived(View::MemoFunc compute, const std::string& argument) {
  for (auto& [known, results] : m_derived) {
    if (known == compute) {
      return results[argument];
    }
  }
  auto& [known, results] = m_derived.emplace_back();
  known = compute;
  return results[argument];
}

void Cache::for_each_informer_of(const Endpoint& endpoint, const ObjectRef& ref,
                                 const std::function<void(Informer&)>& action) {
  const auto& informers = server(endpoint).informers;
  for (const InformerKey& scope : std::set<InformerKey>{{ref.type, "", "", false},
                                                        {ref.type, ref.ns, "", false},
                                                        {ref.type, ref.ns, ref.name, false}}) {
    for (auto entry = informers.lower_bound(scope);
         entry != informers.end() && entry->first.has_scope_of(scope); ++entry) {
      action(*entry->second);
    }
  }
}

void Cache::observe(const Endpoint& endpoint, const ObjectRef& ref, const Object& object) {
  for_each_informer_of(endpoint, ref, [&](Informer& informer) { informer.observe(object); });
}

void Cache::observe_deletion(const Endpoint& endpoint, const ObjectRef& ref,
                             const std::string& uid) {
  for_each_informer_of(endpoint, ref,
                       [&](Informer& informer) { informer.observe_deletion(ref, uid); });
}

void Cache::observe_new_namespace(const Endpoint& endpoint, const std::string& ns) {
  for (const auto& [key, informer] : server(endpoint).informers) {
    const Query& query = informer->filter().query();
    const Object* old =
        query.ns == ns && !informer->is_watched() ? informer->peek(ns, query.name) : nullptr;
    if (old != nullptr) {
      informer->observe_deletion(old->ref(query.type), std::string(old->uid()));
    }
  }
}

std::vector<std::string> Cache::known_uids(const Endpoint& endpoint, const ObjectRef& ref) {
  std::vector<std::string> uids;
  for_each_informer_of(endpoint, ref, [&](const Informer& informer) {
    if (const Object* object = informer.peek(ref.ns, ref.name)) {
      uids.push_back(object->uid());
    }
  });
  return uids;
}

std::function<void(const Object&)> Cache::restore_check(const Endpoint& endpoint,
                                                        const ObjectRef& ref) {
  std::vector<Informer::KnownVersions> known;
  for_each_informer_of(endpoint, ref, [&](const Informer& informer) {
    known.push_back(informer.known_versions(ref.ns, ref.name));
  });
  return [this, endpoint, known = std::move(known)](const Object& shown) {
    if (std::any_of(known.begin(), known.end(), [&](const Informer::KnownVersions& one) {
          return one.is_contradicted_by(shown);
        })) {
      on_restore(endpoint);
    }
  };
}

void Cache::wake_all() {
  for (const auto& [endpoint, known] : m_servers) {
    for (const auto& [key, informer] : known.informers) {
      informer->wake_all();
    }
  }
}

void Cache::forget_unwatched() {
  for (auto& [endpoint, known] : m_servers) {
    std::erase_if(known.informers, [](const auto& entry) {
      if (entry.second->is_watched()) {
        return false;
      }
      entry.second->wake_all();
      return true;
    });
  }
}

void Cache::sweep() {
  for (auto& [compute, results] : m_derived) {
    std::erase_if(results, [](const auto& entry) { return !entry.second.topic.has_subscribers(); });
  }
  m_workers.sweep();
  const auto unused = [](const auto& entry) { return entry.second->sweep(); };
  for (auto& [endpoint, known] : m_servers) {
    std::erase_if(known.informers, unused);
    std::erase_if(known.polled_results, unused);
    if (known.informers.empty() && known.polled_results.empty()) {
      known.api.reset();
    }
  }
  m_sweep = m_loop.after(k_sweep_interval, [this] { sweep(); });
}

}  // namespace core
